"""`compare` and trace files. The reference is the textbook algorithm."""

import json
import math
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import pbaexact as pba
from pbaexact._cli.main import main
from pbaexact._experiments.traces import read_trace
from problems.textbook import Textbook
from tests.helpers import BACKENDS, THIRD, exactly

TENTH = Fraction(1, 10)
ANSWERS = list(pba.simulate(THIRD, 0.1, 130, rng=0).answers)
TRACE = "# noise = 0.1\nquery,answer\n0.5,1\n0.27777777777777777778,0\n0.401234567901235,1\n"


def log10(x):
    return math.log10(x.numerator) - math.log10(x.denominator) if x else -math.inf


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_errors_and_divergence_are_those_of_the_textbook(backend):
    answers = ANSWERS[:85]
    search = pba.Search.replay(answers, -1, 2, noise=0.1, backend=backend)
    book, errors, widths, missed = Textbook(TENTH, [(-1, 2, THIRD)]), [], [], []
    for query, answer in zip(map(exactly, search.queries), answers, strict=True):
        errors.append(log10(abs(query - book.ask())))
        widths.append(-log10(book.pdf(book.query)))
        missed.append(abs(book.cdf(query) - Fraction(1, 2)))
        book.tell(answer)
    for tol in (0, 1e-70, 1e-14, 1e-6, 1e-3):
        expected = next((index for index, mass in enumerate(missed) if mass > tol), None)
        for queries in (backend, search.queries, iter([*search.queries])):
            result = pba.compare(queries, answers, -1, 2, noise=0.1, tol=tol)
            assert result.diverged_at == expected
    assert result.log10_error == pytest.approx(errors, abs=1e-9)
    assert result.log10_width == pytest.approx(widths, abs=1e-9)


@pytest.mark.parametrize("noise", [0, Fraction(1, 10**6), TENTH, Fraction(2, 5)], ids=str)
@pytest.mark.parametrize("tol", [Fraction(1, 10**30), Fraction(1, 100), Fraction(2, 5)], ids=str)
@pytest.mark.parametrize("side", [-1, 1])
def test_a_query_diverges_just_past_tol_of_the_mass(noise, tol, side):
    answers, book = ANSWERS[:30], Textbook(Fraction(noise))
    queries = book.queries(answers)
    for miss, expected in [(tol, None), (tol * Fraction(100_001, 100_000), 30)]:
        queries[-1] = book.quantile(Fraction(1, 2) + side * miss)
        assert pba.compare(queries, answers, noise=noise, tol=tol).diverged_at == expected


def test_long_runs_have_the_errors_that_exact_subtraction_gives():
    answers = pba.simulate(THIRD, 0.1, 1500, rng=1).answers
    exact, rounded = (
        pba.Search.replay(answers, noise=0.1, backend=name).queries for name in ("exact", "mpmath")
    )
    result = pba.compare(rounded, answers, noise=0.1)
    expected = [log10(abs(Fraction(exact[i]) - exactly(rounded[i]))) for i in range(0, 1500, 50)]
    assert result.log10_error[::50] == pytest.approx(expected, abs=1e-9)
    assert result.diverged_at is None
    plain = pba.compare(map(Fraction, exact), answers, noise=0.1, tol=0)
    assert (plain.diverged_at, set(plain.log10_error)) == (None, {-math.inf})


def test_a_backend_that_runs_out_keeps_its_last_estimate():
    answers = pba.simulate(THIRD, 0.1, 400, rng=0).answers
    errors = pba.compare("float", answers, noise=0.1).log10_error
    assert len(errors) == 400
    assert -18 < errors[-1] == pytest.approx(errors[-100])


@pytest.mark.parametrize("bad", [math.nan, -math.inf, mpmath.nan, np.float32("inf"), 7, -1e300])
def test_a_query_that_is_no_point_of_the_range_diverges(bad):
    assert pba.compare([0.5, bad, 0.3], [1, 0, 1], noise=0.1).diverged_at == 1


@pytest.mark.parametrize(
    ("queries", "options", "cause"),
    [
        ([0.5], {}, "1 queries for 2 answers"),
        (iter([0.5]), {}, "1 queries for 2 answers"),
        (iter([0.5] * 9), {}, "more than 3 queries"),
        ("double", {}, "backend='double'"),
        (0.5, {}, "queries=0.5"),
        ([0.5, None], {}, "query=None"),
        ("float", {"tol": 5}, "tol=5"),
        ("float", {"tol": -1e-6}, "tol=-1e-06"),
    ],
)
def test_bad_arguments_are_named(queries, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pba.compare(queries, [1, 0], noise=0.1, **options)


def judged(path, capsys, *options):
    capsys.readouterr()
    status = main(["compare", str(path), "--json", *options])
    out, err = capsys.readouterr()
    return status, json.loads(out)["diverged_at"] if out else err


def test_a_written_trace_holds_the_textbooks_queries_and_passes(tmp_path, capsys):
    path = tmp_path / "trace.csv"
    assert (
        main(["simulate", "--noise", "0.1", "-n", "130", "--seed", "0", "--trace", str(path)]) == 0
    )
    lines, book = path.read_text().splitlines(), Textbook(TENTH)
    assert lines[:5] == [
        "# lo = 0 (130 answers follow)",
        "# hi = 1",
        "# noise = 0.1",
        "query,answer",
        "0.5,1",
    ]
    for line, answer in zip(lines[4:], ANSWERS, strict=True):
        query, told = line.split(",")
        assert int(told) == answer
        assert abs(Fraction(query) - book.ask()) * book.pdf(book.query) < 1e-20
        book.tell(answer)
    assert judged(path, capsys, "--tol", "1e-18") == (0, None)
    assert judged(path, capsys, "--noise", "0.11") == (1, 1)


def test_the_command_fails_a_trace_of_floats_where_compare_does(tmp_path, capsys):
    path, queries = tmp_path / "c.txt", Textbook(0.1, number=float).queries(ANSWERS[:80])[:-1]
    path.write_text("".join(f"{x.hex()} {a}\n" for x, a in zip(queries, ANSWERS, strict=False)))
    expected = pba.compare(queries, ANSWERS[:80], noise=0.1).diverged_at
    assert 30 < expected < 80
    assert judged(path, capsys, "--noise", "0.1") == (1, expected)
    status, message = judged(path, capsys)
    assert (status, "give --noise" in message) == (2, True)


def test_a_trace_that_would_fill_the_disk_is_refused_at_once(tmp_path, capsys):
    path = tmp_path / "trace.csv"
    assert main(["simulate", "--noise", "0.1", "-n", "1e8", "--trace", str(path)]) == 2
    assert ("past the limit" in capsys.readouterr().err, path.exists()) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Noise: 1/10\r\n\r\nQuery;Answer\r\n1/2;TRUE\r\n5//18;false\r\n;\r\n",
        '#noise=1/10,,\nstep,answer,"query"\n0, 1, "5e-1"\n1, 0, 5/18\n',
        "# noise = 1/10\n 0x1p-1   1\n 5/18     0\n",
        "# noise = 1/10\n0.5\t1.0\n5/18\t0.0",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_trace_is_read_however_it_is_spelled(text, encoding, tmp_path):
    # Python's UTF-16 writes a mark of its own.
    marked_once = text if encoding == "utf-8" else text.lstrip("\ufeff")
    (path := tmp_path / "trace").write_bytes(marked_once.encode(encoding))
    trace = read_trace(path)
    assert (trace.settings, trace.answers) == ({"noise": "1/10"}, [1, 0])
    assert trace.queries == [Fraction(1, 2), Fraction(5, 18)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,answer\n", "no rows"),
        ("query,answer\n0.5,-1\n", "line 2: answer='-1'"),
        ("query,answer\n0,5,1\n", "line 2: it has 3 cells"),
        ("query;answer\n1,250;1\n", "line 2: .*decimals or thousands"),
        ("# answers = 2\n0.5,1\n0.27", "says that it has 2 answers, but it has 1"),
        ("0.5,1\n0.3\n0.4,1\n", "line 3: the row before has no answer"),
        ("query,answer\n#N/A,1\n0.3,0\n", "line 2: query='#n/a'"),
        ("step,query\n0,0.5\n", "line 1: .*one query and one answer"),
        ("x,y\n0.5,1\n", "line 1: query='x'.*header query,answer"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(text, cause, tmp_path):
    (path := tmp_path / "trace").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_trace(path)


def test_a_damaged_trace_is_judged_or_refused_and_nothing_else(tmp_path):
    generator, path, outcomes = random.Random(0), tmp_path / "trace", set()
    scraps = [
        *(bytes([c]) for c in b'019,;. \t\n\r#"-/ep=\0\xff'),
        b"",
        b"0x",
        b"nan",
        b"e9999999999",
    ]
    for _ in range(600):
        text = TRACE.encode()
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(scraps) + text[at + generator.randint(0, 2) :]
        path.write_bytes(text)
        try:
            trace = read_trace(path)
        except ValueError as error:
            assert str(error).startswith(str(path))  # noqa: PT017
            outcomes.add("refused")
        else:
            outcomes.add(pba.compare(trace.queries, trace.answers, noise=0.1).diverged_at)
    assert outcomes == {"refused", None, 0, 1, 2}


def test_an_empty_run_is_an_error_and_not_a_pass():
    for queries in ([], [0.5], "float"):
        with pytest.raises(ValueError, match="no answers"):
            pba.compare(queries, [], noise=0.1)


def test_python_flints_numbers_are_compared():
    flint = pytest.importorskip("flint")
    exact = Textbook(TENTH).queries(ANSWERS[:20])
    fractions = [flint.fmpq(x.numerator, x.denominator) for x in exact]
    assert pba.compare(fractions, ANSWERS[:20], noise=flint.fmpq(1, 10), tol=0).diverged_at is None
    balls = list(map(flint.arb, fractions))
    assert pba.compare(balls, ANSWERS[:20], noise=0.1).diverged_at is None
    assert pba.compare([*balls[:20], flint.arb("nan")], ANSWERS[:20], noise=0.1).diverged_at == 20


@pytest.mark.parametrize("side", [-1, 1])
def test_under_a_pair_and_a_prior_a_query_diverges_just_past_tol(side):
    pair, answers = (TENTH, Fraction(3, 10)), ANSWERS[:6]
    options = {"noise": pair, "prior": ([0, "3/10", 1], [1, 4]), "tol": 0.3}
    book = Textbook(pair, [(0, "3/10", "2/3"), ("3/10", 1, "8/7")])
    queries = book.queries(answers)
    for miss, expected in [("0.3", None), ("0.30001", 6)]:
        queries[-1] = book.quantile(Fraction(1, 2) + side * Fraction(miss))
        result = pba.compare(queries, answers, **options)
        assert result.diverged_at == expected
    assert result.log10_width[-1] == pytest.approx(-log10(book.pdf(book.query)))


def test_under_a_log_prior_floats_diverge_and_mpmath_does_not():
    options = {"lo": "1e-9", "hi": 1, "noise": 0.1, "prior": "log"}
    assert 30 < pba.compare("float", ANSWERS, **options).diverged_at < 70
    assert pba.compare("mpmath", ANSWERS, **options).diverged_at is None


def test_a_shorter_copy_of_a_written_trace_is_reported(tmp_path, capsys):
    path = tmp_path / "trace.csv"
    assert main(["simulate", "--noise", "0.1,0.2", "-n", "30", "--trace", str(path)]) == 0
    assert judged(path, capsys) == (0, None)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    status, message = judged(path, capsys)
    assert (status, "has 30 answers, but it has 29" in message) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\r\n# noise = 0,1;\r\nquery;answer\r\n0,5;1\r\n2,5E-01;0,0\r\n",
        '"sep=,"\n"# noise = 0,1",""\n"query","answer"\n"0,5","1"\n"0,25","0"\n',
        "sep=\t\n# noise = 0.1\n\tquery\tanswer\n\t0,5\t1\n\t0,25\t0\n",
    ],
)
def test_a_trace_that_a_spreadsheet_saved_is_read(text, tmp_path):
    (path := tmp_path / "trace").write_bytes(text.encode())
    trace = read_trace(path)
    assert (trace.settings, trace.queries, trace.answers) == ({"noise": "0.1"}, [0.5, 0.25], [1, 0])


def test_a_decimal_comma_in_an_option_is_no_pair(capsys):
    assert main(["simulate", "--noise", "0,1", "-n", "5"]) == 2
    assert "use a point for decimals" in capsys.readouterr().err
