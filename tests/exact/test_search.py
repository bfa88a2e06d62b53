"""One conformance suite for every backend. The reference is the textbook algorithm."""

import copy
import functools
import math
import pickle
import random
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
from hypothesis import given, strategies as st

import pbaexact as pba
from pbaexact._exact.chain import Chain
from problems.textbook import Textbook
from tests.helpers import BACKENDS, THIRD, driven, exactly, threshold

TENTH = Fraction(1, 10)
NOISES = [Fraction(0), Fraction(1, 10**6), TENTH, THIRD, Fraction(3, 10), Fraction(49, 100)]
STRINGS = {
    "random": [int(digit) for digit in f"{random.Random(0).getrandbits(90):090b}"],
    "ones": [1] * 90,
    "zeros": [0] * 90,
    "alternating": [1, 0] * 45,
    "reversing": [1] * 15 + [0] * 50 + [1] * 25,
}
each_backend = pytest.mark.parametrize("backend", BACKENDS, ids=str)


@functools.cache
def textbook_run(noise, name):
    """Each query, with the density there."""
    book, steps = Textbook(noise), []
    for answer in STRINGS[name]:
        steps.append((book.ask(), book.pdf(book.query)))
        book.tell(answer)
    return steps


def agrees(backend, found, expected, density=1):
    allowed = {"exact": 0, "mpmath": Fraction(1, 10**6) / density, "float": 1e-13}
    return abs(exactly(found) - expected) <= allowed.get(backend, 1e-58)


@each_backend
@pytest.mark.parametrize("noise", NOISES, ids=str)
@pytest.mark.parametrize("name", STRINGS)
def test_queries_are_the_textbooks(backend, noise, name):
    search = pba.Search(noise=noise, backend=backend)
    for answer, (query, density) in zip(STRINGS[name], textbook_run(noise, name), strict=True):
        if backend == "float" and density > 1e14:
            break
        assert agrees(backend, search.ask(), query, density)
        search.tell(answer)


@given(
    st.lists(st.booleans(), max_size=40),
    st.fractions(0, Fraction(49, 100), max_denominator=100),
    st.fractions(-5, 5, max_denominator=30),
    st.fractions(Fraction(1, 7), 9, max_denominator=30),
)
def test_exact_queries_on_any_range_are_the_textbooks_in_lowest_terms(answers, noise, lo, width):
    queries = Textbook(noise, [(lo, lo + width, 1 / width)]).queries(answers)
    search = pba.Search(lo, lo + width, noise=noise)
    for answer, query in zip(answers, queries, strict=False):
        assert search.ask().as_integer_ratio() == query.as_integer_ratio()
        search.tell(answer)
    assert pba.Search.replay(answers, lo, lo + width, noise=noise).ask() == queries[-1]


@each_backend
def test_the_published_values_hold(backend):
    search = pba.Search(noise="1/5", backend=backend)
    for query in (Fraction(1, 2), Fraction(5, 16)):
        assert agrees(backend, search.ask(), query)
        search.tell(1)
    densities = [float(density) for _, _, density in search.posterior.pieces()]
    assert densities == pytest.approx([64 / 25, 16 / 25, 4 / 25], rel=1e-15)


@each_backend
@pytest.mark.parametrize("noise", [Fraction(0), TENTH, Fraction(2, 5)], ids=str)
@pytest.mark.parametrize("name", STRINGS)
def test_the_posterior_is_the_textbooks(backend, noise, name):
    answers = STRINGS[name][:30]
    book = Textbook(noise, [(-1, 2, THIRD)])
    queries = book.queries(answers)
    search = pba.Search.replay(answers, -1, 2, noise=noise, backend=backend)
    posterior = search.posterior

    def check(found, expected):
        assert exactly(found) == (
            expected if backend == "exact" else pytest.approx(expected, 1e-11)
        )

    check(posterior.mean(), book.mean())
    check(posterior.median(), queries[-1])
    for x in (Fraction(-1), THIRD, queries[7], queries[-1], Fraction(2)):
        check(posterior.cdf(x), book.cdf(x))
        check(posterior.pdf(x), book.pdf(x))
    for level in (Fraction(1, 1000), THIRD, Fraction(9, 10)):
        check(posterior.quantile(level), book.quantile(level))
    for found, expected in zip(posterior.pieces(), book.pieces, strict=True):
        for pair in zip(found, expected, strict=True):
            check(*pair)
    dense = [piece for piece in book.pieces if piece[2] * 3 > Fraction(1, 5)]
    for pair in zip(search.interval(0.8), (dense[0][0], dense[-1][1]), strict=True):
        check(*pair)
    assert (posterior.cdf(-5), posterior.cdf(5), posterior.pdf(5)) == (0, 1, 0)


@each_backend
def test_numbers_come_out_in_the_backends_type(backend):
    kind = {"exact": Fraction, "float": float}.get(backend, mpmath.mpf)
    search = pba.Search.replay([1, 0, 1], noise=0.1, backend=backend)
    posterior = search.posterior
    numbers = [search.ask(), *search.interval(), *next(posterior.pieces()), posterior.mean()]
    numbers += [posterior.cdf(0.3), posterior.pdf(0.3), posterior.quantile(0.3)]
    assert all(isinstance(number, kind) for number in numbers)


@each_backend
@pytest.mark.parametrize(
    "root", [Fraction(0), Fraction(1), Fraction(1, 2), Fraction(5, 18)], ids=str
)
def test_roots_at_the_ends_and_on_a_query_are_found(backend, root):
    search = driven(pba.Search(noise=0.1, backend=backend), threshold(root, 0), 50)
    assert abs(exactly(search.ask()) - root) < 1e-7


@pytest.mark.parametrize("backend", ["exact", "mpmath"])
@pytest.mark.parametrize(
    ("root", "noise"), [(THIRD, 0.1), (Fraction(1, 2), 0.1), (THIRD, 0.3), (1, 0)]
)
def test_replay_and_undo_give_the_queries_that_stepping_gave(backend, root, noise):
    oracle, search, queries = threshold(root, noise), pba.Search(noise=noise, backend=backend), []
    for count in range(1800):
        queries.append(search.ask())
        # A long run of one answer drags the median back through old queries.
        search.tell(1 if 1200 <= count < 1500 else oracle(queries[-1]))
    answers = list(search.answers)
    resumed = pba.Search.replay(answers[:1100], noise=noise, backend=backend)
    for count in range(1100, 1800):
        assert resumed.ask() == queries[count]
        resumed.tell(answers[count])
    assert resumed.interval() == search.interval()
    for count in reversed(range(900, 1800)):
        assert resumed.undo() == answers[count]
        assert resumed.ask() == queries[count]


def test_undoing_a_replayed_run_seldom_goes_through_all_its_answers(monkeypatch):
    search = pba.Search.replay(pba.simulate(THIRD, 0.1, 2000, rng=0).answers, noise=0.1)
    passes, follow = [], Chain.follow
    monkeypatch.setattr(Chain, "follow", lambda *given: passes.append(given) or follow(*given))
    for _ in range(300):
        search.undo()
        search.ask()
    assert 0 < len(passes) < 60


@each_backend
@given(moves=st.lists(st.sampled_from([0, 1, 0, 1, "undo", "ask"]), max_size=40))
def test_any_mix_of_tell_and_undo_depends_on_the_answers_alone(backend, moves):
    search, answers = pba.Search(noise=0.2, backend=backend), []
    for move in moves:
        if move == "ask":
            search.ask()
        elif move != "undo":
            search.tell(move)
            answers.append(move)
        elif answers:
            assert search.undo() == answers.pop()
    assert search.answers == answers
    assert agrees(backend, search.ask(), Textbook(Fraction(1, 5)).queries(answers)[-1])


@pytest.mark.parametrize("noise", [Fraction(1, 10**6), TENTH, Fraction(2, 5)], ids=str)
def test_the_mass_outside_a_bracket_is_the_textbooks(noise):
    answers, book = STRINGS["random"][:30], Textbook(noise, [(-1, 2, THIRD)])
    book.queries(answers)
    search = pba.Search.replay(answers, -1, 2, noise=noise)
    for low, high in [("1/100", "7/10"), ("49/100", "99/100"), ("0", "6/10")]:
        left, right = (search.posterior.quantile(level) for level in (low, high))
        expected = book.cdf(left) + 1 - book.cdf(right)
        assert search.engine.mass_outside(left, search.ask(), right) == pytest.approx(expected)


@pytest.mark.parametrize("reversal", [0, 2000])
def test_a_long_replay_has_the_interval_that_stepping_gives(reversal):
    search = driven(pba.Search(noise=0.1), threshold(THIRD, 0.1), 5000)
    driven(search, lambda x: 1, reversal)
    search.ask()
    assert pba.Search.replay(search.answers, noise=0.1).interval() == search.interval()


@pytest.mark.parametrize("backend", ["exact", "mpmath"])
def test_pieces_are_the_same_when_few_queries_fit_in_memory(backend, monkeypatch):
    monkeypatch.setattr("pbaexact._exact.tracker._BATCH_BITS", 20_000)
    answers, book = pba.simulate(THIRD, 0.1, 250, rng=0).answers, Textbook(TENTH)
    book.queries(answers)
    pieces = pba.Search.replay(answers, noise=0.1, backend=backend).posterior.pieces()
    for (_, right, _), (_, expected, _) in zip(pieces, book.pieces, strict=True):
        assert agrees(backend, right, expected, book.pdf(book.query))


@each_backend
def test_queries_are_those_at_which_the_answers_were_given(backend):
    search, asked = pba.Search(-1, 2, noise=0.2, backend=backend, increasing=False), []
    for answer in STRINGS["random"][:70]:
        asked.append(search.ask())
        search.tell(answer)
        assert search.queries[-1] == asked[-1]
    earlier = search.queries
    assert (earlier[40], earlier[3], earlier[-5::2]) == (asked[40], asked[3], asked[-5::2])
    search.tell(1 - search.undo())
    last = search.ask()
    search.tell(0)
    assert (earlier, search.queries) == (asked, [*asked, last])
    assert search.ask() == copy.copy(search).ask()
    assert len(pickle.loads(pickle.dumps(earlier))) == 70


def test_a_checkpoint_of_bisect_is_no_search_and_the_error_says_what_opens_it(tmp_path):
    pba.bisect(lambda x: x >= 0.3, noise=0.1, checkpoint=tmp_path / "run.json")
    with pytest.raises(ValueError, match=r"not a Search; open its file with pbaexact\.load"):
        pba.Search.load(tmp_path / "run.json")


def test_a_posterior_and_answers_that_were_handed_out_do_not_change():
    search = pba.Search.replay([1, 1], noise=0.2)
    posterior, answers = search.posterior, search.answers
    search.tell(0)
    for _ in range(3):
        search.undo()
    search.tell(0)
    assert (posterior.median(), answers) == (Fraction(25, 128), (1, 1))


@pytest.mark.parametrize(("noise", "count"), [(0.1, 5000), (0.45, 3000)])
def test_mpmath_grows_to_follow_the_exact_query(noise, count):
    run = pba.simulate(THIRD, noise, count, rng=1)
    search = pba.Search(noise=noise, backend="mpmath")
    for answer in run.answers:
        search.ask()
        search.tell(answer)
    assert abs(exactly(search.ask()) - run.x) * run.search.posterior.pdf(run.x) < 1e-6
    assert mpmath.mp.prec == 53


def test_floats_follow_the_exact_query_through_a_long_run_at_high_noise():
    run = pba.simulate(THIRD, 0.48, 25_000, rng=2)
    assert abs(pba.Search.replay(run.answers, noise=0.48, backend="float").ask() - run.x) < 1e-13


def test_fixed_mpmath_takes_an_irrational_noise():
    with mpmath.workdps(70):
        noise = (3 - mpmath.sqrt(5)) / 4
    # At this noise 2p·(2q)² = 1, so these three answers bring the query back to 1/2.
    search = pba.Search.replay([1, 0, 0], noise=noise, backend=pba.Mpmath(digits=60))
    assert abs(exactly(search.ask()) - Fraction(1, 2)) < 1e-58


@pytest.mark.parametrize(
    ("backend", "digits"), [("float", 16), (pba.Mpmath(digits=30), 31)], ids=str
)
@pytest.mark.parametrize("root", [Fraction(0), THIRD, Fraction(1)], ids=str)
def test_a_fixed_precision_ends_in_a_named_error_near_its_last_digit(backend, digits, root):
    search = pba.Search(noise=0.1, backend=backend)
    with pytest.raises(pba.PrecisionExhausted, match="exact"):
        driven(search, threshold(root, 0), 1000)
    count = len(search.answers)
    with pytest.raises(pba.PrecisionExhausted):
        search.tell(1)
    assert len(search.answers) == count
    assert abs(exactly(search.posterior.median()) - root) < 10.0 ** (1 - digits)
    search.undo()
    assert 0 <= search.ask() <= 1


@pytest.mark.parametrize("root", [Fraction(0), THIRD, Fraction(1, 2), Fraction(1)], ids=str)
def test_the_interval_misses_at_some_step_no_more_often_than_stated(root):
    def chance_of_a_miss(search, steps):
        low, high = search.interval(0.8)
        if not low <= root <= high:
            return 1
        total, truth = 0, search.ask() >= root
        for answer, chance in [(truth, Fraction(4, 5)), (not truth, Fraction(1, 5))] * (steps > 0):
            search.tell(answer)
            total += chance * chance_of_a_miss(search, steps - 1)
            search.undo()
        return total

    assert 0 < chance_of_a_miss(pba.Search(noise=0.2), 9) <= Fraction(1, 5)


@pytest.mark.parametrize("answer", [-1, 2, None, 0.3, 1.0, "1", [1], np.array([1])], ids=repr)
def test_a_bad_answer_is_refused_and_changes_nothing(answer):
    search = pba.Search.replay([np.True_, np.int8(1)], noise=0.2)
    assert pba.Search.replay([flint.fmpz(1)] * 2, noise=0.2).answers == search.answers
    for use in (search.tell, lambda bad: pba.Search.replay([1, bad], noise=0.2)):
        with pytest.raises((ValueError, TypeError), match="is not an answer"):
            use(answer)
    assert (search.answers, search.ask()) == ([1, 1], Fraction(25, 128))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pba.Search(1, 1, noise=0.1), "lo=1 must be below hi=1"),
        (lambda: pba.Search(0, math.inf, noise=0.1), "hi="),
        (lambda: pba.Search(0, "1e400", noise=0.1, backend="float"), "does not fit in floats"),
        (lambda: pba.Search(noise=0.1, backend="decimal"), "backend="),
        (lambda: pba.Search(noise=0.1, increasing="no"), "increasing="),
        (lambda: pba.Search(noise=0.1).undo(), "no answer"),
        (lambda: pba.Search(noise=0.1).interval(95), "confidence=95"),
        (lambda: pba.Search(noise=0.1).posterior.quantile(2), "u=2"),
        (lambda: pba.Search(noise=0.1).posterior.likelihood_interval(5), "risk=5"),
        (lambda: pba.Search.replay([1], noise=0.1, at=[0.1, 0.2]), "one entry for each"),
        (lambda: pba.Search.replay("101", noise=0.1), "answers="),
        (lambda: pba.Mpmath(digits=0), "digits=0"),
        (lambda: pba.simulate(0.3, 0.1, 1e13), "n=.*limit"),
        (lambda: pba.simulate(2, 0.1, 10), "root=2"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


@each_backend
def test_a_search_survives_pickle_and_deepcopy(backend):
    search = pba.Search.replay(STRINGS["random"][:50], 1, 3, noise=0.2, backend=backend)
    for twin in (pickle.loads(pickle.dumps(search)), copy.deepcopy(search), copy.copy(search)):
        assert (twin.answers, twin.ask()) == (search.answers, search.ask())
        twin.tell(1)
    assert len(search.answers) == 50
    assert pickle.loads(pickle.dumps(search.posterior)).mean() == search.posterior.mean()
