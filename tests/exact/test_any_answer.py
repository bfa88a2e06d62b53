"""Pairs of rates, answers at any point and noises of their own, against the textbook algorithm."""

import copy
import math
import pickle
import random
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings, strategies as st

import pbaexact as pba
from problems.textbook import Textbook
from tests.helpers import BACKENDS, THIRD, driven, exactly, threshold

PAIR = Fraction(1, 10), Fraction(1, 5)
# Under this pair the two answers can undo each other, so the median often returns to a query.
TYING_PAIR = Fraction(3, 11), Fraction(2, 11)
HISTOGRAM = ([-1, 0, Fraction(1, 2), 2], [1, 6, 3])
HISTOGRAM_PIECES = [(-1, 0, "1/10"), (0, "1/2", "6/5"), ("1/2", 2, "1/5")]
each_backend = pytest.mark.parametrize("backend", BACKENDS, ids=str)

rates = st.fractions(0, Fraction(9, 20), max_denominator=20)
noises = rates | st.tuples(rates, rates) | st.just((Fraction(7, 10), Fraction(1, 10)))
points = st.fractions(-1, 2, max_denominator=12)
moves = st.tuples(st.booleans(), st.none() | points, st.none() | noises)


def mirrored(noise):
    return noise[::-1] if isinstance(noise, tuple) else noise


def assert_same_posterior(search, book, backend):
    def check(found, expected):
        if backend == "exact":
            assert found == expected
        else:
            assert exactly(found) == pytest.approx(expected, rel=1e-7, abs=1e-13)

    posterior = search.posterior
    check(posterior.median(), book.ask())
    check(posterior.mean(), book.mean())
    check(posterior.var(), book.var())
    check(posterior.quantile("1/7"), book.quantile(Fraction(1, 7)))
    for x in (Fraction(-5, 13), Fraction(5, 17), Fraction(29, 19)):
        check(posterior.cdf(x), book.cdf(x))
        check(posterior.pdf(x), book.pdf(x))
    assert posterior.entropy() == pytest.approx(
        book.entropy(), abs=1e-9 if backend == "exact" else 1e-6
    )


@each_backend
@settings(max_examples=50)
@given(noises, st.lists(moves | st.just("undo"), max_size=12), st.booleans(), st.booleans())
def test_any_mixture_of_answers_gives_the_textbooks_posterior(
    backend, noise, steps, increasing, flat
):
    prior = None if flat else HISTOGRAM
    search = pba.Search(-1, 2, noise=noise, backend=backend, prior=prior, increasing=increasing)
    books = [Textbook(None, [(-1, 2, THIRD)] if flat else HISTOGRAM_PIECES)]
    for step in steps:
        if step == "undo":
            if len(books) > 1:
                books.pop()
                search.undo()
            continue
        answer, at, own = step
        book, real = copy.copy(books[-1]), noise if own is None else own
        book.ask()
        try:
            book.tell(answer == increasing, at, real if increasing else mirrored(real))
        except ZeroDivisionError:
            with pytest.raises(ValueError, match="contradicts"):
                search.tell(answer, at, own)
        else:
            search.tell(answer, at=at, noise=own)
            books.append(book)
    assert len(search.answers) == len(books) - 1
    assert_same_posterior(search, books[-1], backend)
    if backend == "exact":
        start = Textbook(None, books[0].pieces)
        dense = [piece for piece in books[-1].pieces if piece[2] > start.pdf(piece[1]) / 5]
        assert search.interval(0.8) == (dense[0][0], dense[-1][1])
        assert [piece for piece in search.posterior.pieces() if piece[2]] == [
            piece for piece in books[-1].pieces if piece[2]
        ]


@each_backend
@pytest.mark.parametrize("pair", [PAIR, TYING_PAIR, (0, Fraction(2, 5)), (Fraction(3, 5), 0)])
def test_a_pair_at_the_median_gives_the_textbooks_queries_and_summaries(backend, pair):
    generator = random.Random(1)
    answers = [generator.getrandbits(1) for _ in range(24 if backend == "float" else 70)]
    book = Textbook(tuple(map(Fraction, pair)), [(-1, 2, THIRD)])
    queries = book.queries(answers)
    stepped = pba.Search(-1, 2, noise=pair, backend=backend)
    for answer, query in zip(answers, queries, strict=False):
        assert abs(exactly(stepped.ask()) - query) <= (0 if backend == "exact" else 1e-12)
        stepped.tell(answer)
    assert_same_posterior(stepped, book, backend)
    assert_same_posterior(
        pba.Search.replay(answers, -1, 2, noise=pair, backend=backend), book, backend
    )


@pytest.mark.parametrize("backend", ["exact", "mpmath"])
@pytest.mark.parametrize("pair", [PAIR, TYING_PAIR, (0, 0.3)], ids=str)
def test_a_long_run_under_a_pair_is_the_same_by_every_road(backend, pair):
    stepped = driven(pba.Search(noise=pair, backend=backend), threshold(THIRD, pair), 1500)
    run = pba.simulate(THIRD, pair, 1500, backend=backend, rng=0)
    assert (run.answers, run.x) == (stepped.answers, stepped.ask())
    resumed = pba.Search.replay(run.answers[:1000], noise=pair, backend=backend)
    for answer in run.answers[1000:]:
        resumed.ask()
        resumed.tell(answer)
    assert (resumed.ask(), resumed.interval()) == (stepped.ask(), stepped.interval())


@pytest.mark.parametrize(
    ("root", "noise", "reversal"),
    [
        (THIRD, 0.1, 0),
        (THIRD, PAIR, 0),
        (Fraction(1, 2), 0.25, 0),
        (THIRD, 0.25, 500),
        (1, (0, 0.5), 0),
    ],
)
def test_the_summaries_of_a_long_run_are_the_sums_over_its_pieces(root, noise, reversal):
    search = driven(pba.simulate(root, noise, 1700, rng=3).search, lambda x: 1, reversal)
    posterior = search.posterior
    pieces = [(a, b, f, f * (b - a)) for a, b, f in posterior.pieces() if f]
    assert posterior.mean() == sum(mass * (a + b) for a, b, _, mass in pieces) / 2
    squares = sum(mass * (a * a + a * b + b * b) for a, b, _, mass in pieces) / 3
    assert posterior.var() == squares - posterior.mean() ** 2
    entropy = -sum(float(mass) * mpmath.log(f) for _, _, f, mass in pieces)
    assert posterior.entropy() == pytest.approx(entropy, abs=1e-9)


def test_a_query_that_is_asked_twice_does_not_widen_the_interval():
    pair = Fraction(1, 5), Fraction(2, 5)
    for seed in range(40):
        answers, book = random.Random(seed).choices([0, 1], k=14), Textbook(pair)
        book.queries(answers)
        dense = [piece for piece in book.pieces if piece[2] > Fraction(4, 5)]
        assert pba.Search.replay(answers, noise=pair).interval(0.2) == (dense[0][0], dense[-1][1])


def test_the_density_after_one_answer_elsewhere_is_bayes_rule():
    search = pba.Search(noise=("1/10", "1/5"))
    search.tell(True, at="1/4")
    assert (search.posterior.pdf("1/10"), search.posterior.pdf("1/2")) == (
        Fraction(32, 11),
        Fraction(4, 11),
    )


@each_backend
def test_an_answer_with_a_coins_noise_changes_nothing(backend):
    search = pba.Search.replay([1, 1], noise=0.2, backend=backend)
    search.tell(0, noise=0.5)
    search.tell(1, at="1/7", noise="1/2")
    search.tell(1, noise=(0.3, 0.7))
    loaded = pba.Search.from_document(search.to_document())
    assert (loaded.ask(), loaded.noises[2:]) == (25 / 128, [0.5, 0.5, 0.5])


def mixed_search(backend):
    search = pba.Search.replay([1, 0], -1, 2, noise=PAIR, backend=backend, increasing=False)
    search.tell(1, at="1/7")
    search.tell(0)
    search.tell(0, noise=0.3)
    search.tell(1, at=0.25, noise=(0, 0.4))
    search.tell(1)
    return search


@each_backend
def test_any_answers_survive_saving_copying_and_replay(backend, tmp_path):
    search = mixed_search(backend)
    search.save(tmp_path / "search.json")
    options = {"noise": PAIR, "backend": backend, "increasing": False}
    twins = [
        pba.load(tmp_path / "search.json"),
        pickle.loads(pickle.dumps(search)),
        copy.copy(search),
        copy.deepcopy(search),
        pba.Search.replay(
            search.answers, -1, 2, at=search.queries, noises=search.noises, **options
        ),
    ]
    for twin in twins:
        assert (twin.noise, twin.answers, twin.noises) == (PAIR, search.answers, search.noises)
        assert list(map(float, twin.queries)) == pytest.approx(list(map(float, search.queries)))
        assert exactly(twin.ask()) == pytest.approx(exactly(search.ask()), rel=1e-15)
        twin.tell(1, at=1)
    assert all(twin.ask() == twins[0].ask() for twin in twins[:4])
    assert search.noises[3:6] == [PAIR, Fraction(3, 10), (0, Fraction(2, 5))]
    assert (len(search.answers), search.queries[5]) == (7, 0.25)
    assert pickle.loads(pickle.dumps(search.posterior)).var() == search.posterior.var()


def test_a_posterior_keeps_its_answers_when_the_search_moves_on():
    search = pba.Search.replay([1], noise=0.2)
    plain = search.posterior
    search.tell(1, at="1/10")
    mixed = search.posterior
    search.tell(0, at="1/20")
    for _ in range(3):
        search.undo()
    assert (plain.cdf(0.5), mixed.cdf("1/10")) == (Fraction(4, 5), Fraction(16, 37))


@each_backend
def test_an_answer_at_the_query_that_was_asked_is_an_answer_at_the_median(backend):
    search = pba.Search(noise=0.1, backend=backend)
    for answer in [1, 0, 0, 1, 1, 0]:
        search.tell(
            answer, at=copy.copy(search.ask()) if backend == "float" else search.ask(), noise="1/10"
        )
    assert search.to_document().keys() == {"kind", "problem", "answers"}


def test_a_sweep_over_a_grid_keeps_the_tree_shallow():
    search = pba.Search(noise=0.4, backend="float")
    for index in range(1, 1500):
        search.tell(index >= 500, at=Fraction(index, 1500))
    # The density falls by 3/2 with each step away from the cell that ends at 1/3.
    assert search.ask() == pytest.approx(499.5 / 1500)
    assert search.posterior.pdf(THIRD) == pytest.approx(1500 / 5)


def test_a_point_is_on_its_own_side_of_a_long_query_however_near_it_is():
    search, book = pba.Search(noise=PAIR), Textbook(PAIR)
    for answer in random.Random(0).choices([0, 1], k=60):
        x = book.quantile(Fraction(4, 9))
        search.tell(answer, at=x)
        book.tell(answer, x)
    for x in search.queries[-3:]:
        for near in (x + sign * Fraction(1, 13**k) for sign in (-1, 0, 1) for k in range(10, 40)):
            assert search.posterior.pdf(near) == book.pdf(near)


@pytest.mark.parametrize("backend", BACKENDS[1:], ids=str)
def test_answers_anywhere_work_under_a_log_prior(backend):
    search = pba.Search("1e-10", "1e10", noise=0.2, prior="log", backend=backend)
    exponent = Textbook(Fraction(1, 5), [(-10, 10, Fraction(1, 20))])
    for answer, power in [(1, 3), (0, -2), (1, 1)]:
        search.tell(answer, at=Fraction(10) ** power)
        exponent.tell(answer, at=power)
    posterior, ln10 = search.posterior, math.log(10)
    assert float(search.ask()) == pytest.approx(10 ** float(exponent.ask()))
    mean, square = (
        sum(f * (10.0 ** (k * b) - 10.0 ** (k * a)) for a, b, f in exponent.pieces) / (k * ln10)
        for k in (1, 2)
    )
    assert float(posterior.var()) == pytest.approx(square - mean**2)
    entropy = exponent.entropy() + math.log(ln10) + ln10 * exponent.mean()
    assert posterior.entropy() == pytest.approx(entropy)


def test_a_fixed_precision_runs_out_after_answers_elsewhere_too():
    search = pba.Search(noise=0.1, backend="float")
    search.tell(1, at=0.9)
    with pytest.raises(pba.PrecisionExhausted):
        driven(search, threshold(THIRD, 0), 200)
    assert search.posterior.median() == pytest.approx(1 / 3, abs=1e-15)


@pytest.mark.parametrize("root", [Fraction(0), THIRD, Fraction(1)], ids=str)
def test_the_interval_holds_under_a_pair_and_another_policy(root):
    def chance_of_a_miss(search, steps):
        low, high = search.interval(0.8)
        if not low <= root <= high:
            return 1
        total, x = 0, search.posterior.quantile("2/5")
        wrong = PAIR[1] if x >= root else PAIR[0]
        for answer, chance in [(x >= root, 1 - wrong), (x < root, wrong)] if steps else []:
            search.tell(answer, at=x)
            total += chance * chance_of_a_miss(search, steps - 1)
            search.undo()
        return total

    assert 0 < chance_of_a_miss(pba.Search(noise=PAIR), 7) <= Fraction(1, 5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at": 2}, "at=2 is outside the range"),
        ({"at": mpmath.euler}, "no exact value"),
        ({"noise": 0.6}, "not below 1/2"),
        ({"at": Fraction(1, 7**400_000)}, "round the point"),
        ({"noise": (0.5, 0.6)}, r"did you mean \(0.5, 0.4\)"),
        ({"noise": (0.1, 0.1, 0.1)}, "one number or a pair"),
        ({"at": 0, "noise": 0}, "contradicts"),
    ],
)
def test_an_answer_that_cannot_be_taken_changes_nothing(options, cause):
    search = pba.Search.replay([1, 1], noise=0.2)
    with pytest.raises((ValueError, TypeError), match=cause):
        search.tell(1, **options)
    assert (search.answers, search.ask()) == ([1, 1], Fraction(25, 128))


def test_an_answer_elsewhere_after_a_very_long_run_is_refused_at_once():
    search = pba.Search.replay([1, 0] * 50_000, noise=0.1)
    with pytest.raises(ValueError, match=r"past the limit of .* at another point"):
        search.tell(1, noise=0.2)
    assert len(search.answers) == 100_000
