import json
import math
import shutil
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import pbaexact as pba
from pbaexact._state.document import write_document
from tests.helpers import BACKENDS, RESPELLINGS, THIRD, Recorded, respell, threshold

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPENERS = {
    "search-v1.json": lambda path: pba.Search.load(path).ask(),
    "bisect-v1.json": lambda path: pba.bisect(
        lambda x: x >= THIRD, noise=0.1, xtol="1e-20", maxfev=200, checkpoint=path
    ),
    "integers-v1.json": lambda path: pba.IntegerSearch.load(path).result(),
    "find_root-v1.json": lambda path: pba.RootSearch.load(path).result(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
@pytest.mark.parametrize("prior", [None, (["1/7", 1, 3], [1, 5])])
def test_a_loaded_search_is_the_saved_one(backend, prior, path):
    options = {"noise": THIRD, "backend": backend, "prior": prior, "increasing": False}
    search = pba.Search.replay([1, 0, 0] * 33, "1/7", 3, **options)
    search.save(path)
    loaded = pba.Search.load(path)
    assert (loaded.answers, loaded.ask(), repr(loaded)) == (
        search.answers,
        search.ask(),
        repr(search),
    )
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_a_file_takes_little_more_than_a_bit_an_answer(path):
    pba.Search.replay([1, 0] * 500_000, noise=0.1).save(path)
    assert path.stat().st_size < 170_000


def test_version_one_files_open(path):
    search = pba.Search.load(FIXTURES / "search-v1.json")
    assert (search.answers, search.ask()) == ([1, 1], Fraction(25, 128))
    shutil.copy(FIXTURES / "bisect-v1.json", path)
    result = pba.bisect(Recorded(bool, fail_at=0), noise=0.1, xtol="1e-20", checkpoint=path)
    assert result.success
    assert abs(result.x - THIRD) < 1e-20


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
@pytest.mark.parametrize(
    ("predicate", "options"),
    [
        (lambda x: x >= 0.3, {"xtol": 1e-3}),
        (lambda x: 3 * x >= 1, {"xtol": 1e-3, "backend": "mpmath"}),
        (lambda x: math.sin(x * 7) <= 0.1 and x > 0.3, {"xtol": "1e-17", "hi": 0.5}),
    ],
)
def test_an_interruption_at_any_call_loses_and_repeats_nothing(error, predicate, options, path):
    def run(oracle, **more):
        return pba.bisect(oracle, noise=0.1, **options, **more)

    whole = Recorded(pba.noisy(predicate, 0.2, rng=3))
    expected = run(whole)
    oracle = Recorded(pba.noisy(predicate, 0.2, rng=3), error=error)
    for count in range(expected.nfev):
        oracle.fail_at = count
        with pytest.raises(error):
            run(oracle, checkpoint=path)
    assert run(oracle, checkpoint=path) == expected
    assert run(oracle, checkpoint=path) == expected
    assert oracle.calls == whole.calls


def test_a_run_out_of_budget_goes_on_with_a_larger_one(path):
    oracle = Recorded(threshold(THIRD, 0.1))
    assert not pba.bisect(oracle, noise=0.1, maxfev=40, checkpoint=path).success
    assert pba.bisect(oracle, noise=0.1, checkpoint=path) == pba.bisect(
        threshold(THIRD, 0.1), noise=0.1
    )


def test_a_killed_process_keeps_the_answers_from_before_a_call_that_hung(path):
    script = """
import itertools, sys, time, pbaexact as pba
count = itertools.count()
def oracle(x):
    if next(count) == 70:
        print(flush=True)
        time.sleep(100)
    return 3 * x >= 1
pba.bisect(oracle, noise=0.1, xtol="1e-40", checkpoint=sys.argv[1])
"""
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(1)
        process.kill()
    oracle = Recorded(lambda x: 3 * x >= 1)
    result = pba.bisect(oracle, noise=0.1, xtol="1e-40", checkpoint=path)
    assert result.success
    assert len(oracle.calls) == result.nfev - 70


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-30], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"notes": 1}', "not a pbaexact state file"),
        (lambda text: text.replace('"after": 1', '"after": 2'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "version 4"),
        (lambda text: (FIXTURES / "search-v1.json").read_text(), "another search"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_left_untouched(spoil, cause, path):
    path.write_text(text := spoil((FIXTURES / "bisect-v1.json").read_text()))
    with pytest.raises(ValueError, match=cause):
        OPENERS["bisect-v1.json"](path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "change", [{"noise": 0.2}, {"hi": 2}, {"backend": "exact"}, {"increasing": False}]
)
def test_a_checkpoint_of_another_search_is_refused(change, path):
    shutil.copy(FIXTURES / "bisect-v1.json", path)
    with pytest.raises(ValueError, match=f"another search: it has {next(iter(change))}="):
        pba.bisect(bool, **{"noise": 0.1, "xtol": "1e-20", **change}, checkpoint=path)
    assert path.read_bytes() == (FIXTURES / "bisect-v1.json").read_bytes()


def test_a_checkpoint_that_cannot_be_written_fails_before_any_call(path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        pba.bisect(Recorded(bool, fail_at=0), noise=0.1, checkpoint=path / "deeper.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_opens(encoding, path):
    document = json.loads((FIXTURES / "search-v1.json").read_text())
    path.write_text(json.dumps(document, indent=4, sort_keys=True), encoding, newline="\r\n")
    assert pba.Search.load(path).ask() == Fraction(25, 128)


@pytest.mark.parametrize("tool", RESPELLINGS)
def test_respelled_floats_of_every_size_keep_their_values(tool, path):
    values = [0.0, -0.0, 3.0, 1e-7, 2.0**53 + 2, 1e16, 2.0**60, 1e21, 1e100]
    search = pba.RootSearch(0, 1e18, maxfev=40)
    search.labels["version"] = "1.0,"
    for value in values:
        search.tell(value, at=5e17)
    search.save(path)
    respell(path, tool)
    loaded = pba.load(path)
    assert [value for _, value in loaded.log.history()] == values
    assert (loaded.labels, loaded.ask()) == ({"version": "1.0,"}, search.ask())


@pytest.mark.parametrize("tool", RESPELLINGS)
@pytest.mark.parametrize("point", [2**53 + 1, 2**60 + 1])
def test_an_integer_that_a_tool_has_rounded_is_refused(point, tool, path):
    search = pba.IntegerSearch(0, 2**61)
    search.tell(1, at=point)
    search.save(path)
    assert list(pba.load(path).log.history()) == [(point, 1)]
    respell(path, tool)
    with pytest.raises(ValueError, match=r"checksum.*rounded.*above 2\*\*53"):
        pba.load(path)


def test_an_old_file_whose_floats_became_integers_is_refused_with_that_cause(path):
    shutil.copy(FIXTURES / "v2" / "find_root-finished.json", path)
    respell(path, "JavaScript")
    with pytest.raises(ValueError, match=r"written 0\.0 as 0"):
        pba.load(path)


def test_labels_with_numbers_as_keys_open_and_resume(path):
    search = pba.IntegerSearch(0, 9)
    search.labels = {7: {2: "a", 10: "b"}}
    search.tell(1)
    search.save(path)
    assert pba.load(path).labels == {"7": {"2": "a", "10": "b"}}
    search.undo()
    search.resume(path)
    assert search.nfev == 1


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 300)
    | st.floats()
    | st.sampled_from(
        [10**30, "", "0", "1/3", "-1", "1e999999999", "log", "float", "skip", "AAAA"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("count"), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("name", OPENERS)
@settings(max_examples=200)
@given(data=st.data())
def test_any_field_under_a_valid_checksum_opens_or_is_a_clear_error(name, data, tmp_path_factory):
    document = json.loads((FIXTURES / name).read_text())
    del document["checksum"]
    holder, key = document, data.draw(st.sampled_from(sorted(document)))
    while isinstance(inner := holder[key], dict | list) and inner and data.draw(st.integers(0, 4)):
        keys = sorted(inner) if isinstance(inner, dict) else range(len(inner))
        holder, key = inner, data.draw(st.sampled_from(keys))
    holder[key] = data.draw(junk)
    path = tmp_path_factory.getbasetemp() / name
    write_document(path, document)
    try:
        OPENERS[name](path)
    except ValueError as error:
        assert name in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    "solve",
    [
        lambda oracle: pba.bisect(oracle, 0, 1000, noise=0.1, progress=True),
        lambda oracle: pba.bisect_integers(oracle, 0, 1000, progress=True),
        lambda oracle: pba.find_root(oracle, 0, 1000, target=0.5, maxfev=99, progress=True),
    ],
)
def test_without_a_checkpoint_an_exception_carries_the_answers(solve, capsys):
    with pytest.raises(KeyboardInterrupt) as interruption:
        solve(Recorded(lambda x: x >= 300, fail_at=7))
    assert "calls" in capsys.readouterr().err
    search = interruption.value.search
    for _ in range(7):
        assert search.undo() in (0, 1)
    with pytest.raises(ValueError, match="to undo"):
        search.undo()


def test_an_infinite_value_is_saved_as_json(path):
    def f(x):
        return math.copysign(math.inf, x - 0.3) if abs(x - 0.3) > 0.2 else x - 0.3

    result = pba.find_root(f, 0, 1, maxfev=40, checkpoint=path)
    result.search.tell(math.inf, at=0.9)
    result.search.save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    values = pba.load(path).samples[1].tolist()
    assert (values[:2], values[-1]) == ([-math.inf, math.inf], math.inf)


def test_a_long_run_is_the_same_after_its_log_is_shortened(path):
    oracle = Recorded(threshold(THIRD, 0.3))
    search = pba.bisect(oracle, noise=0.3, xtol="1e-200", checkpoint=path).search
    assert search.nfev > 5000
    assert path.stat().st_size < 30 * search.nfev
    assert [x for x, _ in pba.load(path).log.history()] == oracle.calls
    search.undo()
    assert search.ask() == oracle.calls[-1]


def never(x):
    raise AssertionError("a finished run made a call")


# As 0.1.0 reported them: status, steps, calls.
@pytest.mark.parametrize(
    ("name", "options", "ending"),
    [
        ("finished", {}, ("converged", 62, 80)),
        ("exact-finished", {"xtol": "1e-30"}, ("converged", 157, 171)),
        ("no-root", {}, ("at_bound", 67, 75)),
        ("rounding", {"lo": 3, "hi": 4, "xtol": "1e-30"}, ("precision_exhausted", 156, 170)),
        (
            "decreasing-log",
            {"lo": 1e-10, "hi": 10, "prior": "log", "increasing": False},
            ("converged", 75, 100),
        ),
    ],
)
def test_a_finished_version_one_bisection_is_still_finished(name, options, ending, path):
    shutil.copy(FIXTURES / "v1" / f"bisect-{name}.json", path)
    for _ in ("as version 1", "as it was saved again"):
        result = pba.bisect(never, noise=0.1, checkpoint=path, **options)
        assert (result.status, result.nit, result.nfev) == ending
    if name == "finished":
        assert result.interval == (0.3333333333325801, 0.3333333333345798)


@pytest.mark.parametrize(
    ("name", "options", "calls", "most_more"),
    [
        ("part-way", {}, 40, 50),
        ("confirming", {}, 77, 3),
        ("exact-confirming", {"xtol": "1e-30"}, 168, 3),
        ("mpmath-part-way", {"backend": "mpmath"}, 40, 50),
    ],
)
def test_an_unfinished_version_one_bisection_goes_on(name, options, calls, most_more, path):
    shutil.copy(FIXTURES / "v1" / f"bisect-{name}.json", path)
    oracle = Recorded(lambda x: 3 * x >= 1)
    result = pba.bisect(oracle, noise=0.1, checkpoint=path, **options)
    assert (result.success, result.nfev - len(oracle.calls)) == (True, calls)
    assert 0 < len(oracle.calls) <= most_more
    assert pba.load(path).answers == result.search.answers
