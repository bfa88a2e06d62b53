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
    assert lines[:5] == ["# lo = 0", "# hi = 1", "# noise = 0.1", "query,answer", "0.5,1"]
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
def test_a_trace_is_read_however_it_is_spelled(text, tmp_path):
    (path := tmp_path / "trace").write_bytes(text.encode())
    trace = read_trace(path)
    assert (trace.settings, trace.answers) == ({"noise": "1/10"}, [1, 0])
    assert trace.queries == [Fraction(1, 2), Fraction(5, 18)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,answer\n", "no rows"),
        ("query,answer\n0.5,-1\n", "line 2: answer='-1'"),
        ("query,answer\n0,5,1\n", "line 2: it has 3 cells"),
        ("query;answer\n0,5;1\n", "line 2: .*use a point"),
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
