"""`bisect_graph`, against sums over every node and the definition of a culprit."""

import math
import pickle
import random
import re
from itertools import pairwise
from pathlib import PurePosixPath
from statistics import fmean

import pytest

import pbaexact as pba
from pbaexact import SKIP, GraphSearch, bisect_graph
from problems.changepoint import (
    descendants,
    fix_beside_an_old_branch,
    flaky_bug,
    generated_history,
    repaired_branches,
)
from problems.clock import run_on_clock


def random_graph(size, seed):
    """With three roots, many tips, and merges of up to three parents."""
    rng = random.Random(seed)
    return {n: rng.sample(range(n), rng.randint(1, 3)) if n > 2 else [] for n in range(size)}


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize("parents", [random_graph(25, 0), generated_history(40)])
def test_every_node_is_found_when_it_is_the_culprit(parents, noise):
    for culprit in filter(parents.get, parents):
        result = bisect_graph(descendants(parents, culprit).__contains__, parents, noise=noise)
        assert (result.x, result.success, result.rates) == (culprit, True, (0, 1))


def test_probabilities_are_those_of_bayes_rule_on_every_node():
    parents, rng = random_graph(40, 1) | {1: [0], 2: [0]}, random.Random(1)
    prior = {node: rng.randrange(4) for node in parents}
    search, broken = GraphSearch(parents, noise=0.2, prior=prior), descendants(parents, 9)
    for node in rng.choices(list(parents), k=25):
        search.tell((node in broken) != (rng.random() < 0.2), at=node)
    masses = {
        node: prior[node]
        * bool(parents[node])
        * math.prod(
            0.8 if a == (k in descendants(parents, node)) else 0.2 for k, a in search.answers
        )
        for node in parents
    }
    expected = {node: mass / sum(masses.values()) for node, mass in masses.items()}
    assert {node: search.probability(node) for node in parents} == pytest.approx(expected)
    assert search.leaders(1)[0][1] == pytest.approx(max(expected.values()))
    assert search.probability("no such node") == 0


def test_an_old_branch_may_have_a_rate_of_its_own_unless_it_holds_the_change():
    search = GraphSearch({"a": ["root"], "b": ["old"], "merge": ["a", "b"]}, noise=0.2)
    for node in "old", "old", "b":
        search.tell(True, at=node)
    # At odds of 1 to 20, the branch has either of the two rates.
    if_elsewhere = (20 * 0.2**3 + (0.2**3 + 0.8**3) / 2) / 21
    if_at_b = 0.2**2 * 0.8
    assert search.probability("b") == pytest.approx(if_at_b / (if_at_b + 2 * if_elsewhere))


def test_a_history_with_merges_costs_about_what_a_line_does():
    parents, results = generated_history(2000), []
    for run in range(12):
        culprit, oracle = flaky_bug(parents, run)
        results.append((bisect_graph(oracle, parents), culprit))
    assert sum(result.success and result.x == culprit for result, culprit in results) >= 11
    # At 0/0.5 an answer tells at most ln(5/4) nats.
    assert fmean(r.nfev for r, _ in results) < 2.2 * math.log(2000 * 20) / math.log(5 / 4)


def test_workers_and_a_set_up_cost_work_on_graphs():
    parents = generated_history(500)
    rounds, setups = [], []
    for run in range(5):
        culprit, oracle = flaky_bug(parents, run)
        search = GraphSearch(parents)
        rounds.append(run_on_clock(search, oracle, 8))
        thrifty = bisect_graph(oracle, parents, setup_cost=20)
        assert search.result().x == thrifty.x == culprit
        setups.append(len(dict(thrifty.search.answers)))
    assert fmean(rounds) < 25
    assert fmean(setups) <= 14


def test_a_measurement_steps_on_a_graph():
    parents, rng = generated_history(200), random.Random(0)
    slow = descendants(parents, 120)
    result = bisect_graph(lambda n: rng.gauss(10 + (n in slow), 0.2), parents, measure=True)
    assert (result.x, result.success) == (120, True)
    assert result.levels == pytest.approx((10, 11), abs=0.3)


@pytest.mark.parametrize("noise", [None, 0])
def test_skips_that_hide_the_culprit_leave_every_suspect(noise):
    parents = {"a": ["root"], "b": ["a"], "c": ["b"], "side": ["root"], "merge": ["c", "side"]}
    result = bisect_graph(
        lambda n: SKIP if n in ("a", "b") else n in ("c", "merge"), parents, noise=noise
    )
    assert (result.status, result.interval) == ("unconfirmed", ("a", "c"))
    assert result.search.suspects() == ["a", "b", "c"]
    assert result.message.endswith("it is among a, b, c")


def test_a_change_where_the_prior_has_no_weight_is_placed_by_naming_its_suspects():
    parents = {"a": ["root"], "b": ["a"], "side": ["root"], "merge": ["b", "side"]}
    prior = {"a": 0, "b": 0, "side": 1, "merge": 1}
    result = bisect_graph(lambda node: node in ("a", "b", "merge"), parents, prior=prior)
    assert not result.success
    assert "a" in result.search.suspects()
    assert "side" not in result.search.suspects()
    assert re.search("seems to be (at a|among a, b), where", result.message)


def test_a_merge_whose_parent_cannot_be_tested_is_not_confirmed():
    parents = {"a": ["root"], "b": ["root"], "merge": ["a", "b"], "after a": ["a"]}
    result = bisect_graph(lambda n: SKIP if n == "a" else n == "merge", parents)
    assert (result.x, result.status) == ("merge", "unconfirmed")


@pytest.mark.parametrize("culprit", [130, 500, 890, 950])
def test_a_long_broken_stretch_is_not_walked(culprit):
    parents = generated_history(1000)
    broken, bad = (
        descendants(parents, 200) - descendants(parents, 800),
        descendants(parents, culprit),
    )
    result = bisect_graph(lambda n: SKIP if n in broken else n in bad, parents)
    assert result.status == (
        "unconfirmed" if broken & {culprit, *parents[culprit]} else "converged"
    )
    assert culprit in result.search.suspects()
    assert result.nfev <= 200


@pytest.mark.parametrize("answer", [False, True])
def test_a_graph_with_no_change_says_so(answer):
    result = bisect_graph(lambda node: answer, generated_history(50), noise=0)
    assert (result.status, result.rates) == ("at_bound", (answer, answer))


@pytest.mark.parametrize("name", [int, str, lambda n: ("v", n), lambda n: PurePosixPath(str(n))])
def test_a_checkpoint_resumes_whatever_the_nodes_and_their_order(name, tmp_path):
    numbers, path = generated_history(30), tmp_path / "state.json"
    parents = {name(node): list(map(name, own)) for node, own in numbers.items()}
    oracle = set(map(name, descendants(numbers, 17))).__contains__
    search = bisect_graph(oracle, parents, maxfev=3).search
    search.tell(False, at=name(1))
    search.save(path)
    shuffled = {node: set(parents[node]) for node in reversed(parents) if parents[node]}
    result = bisect_graph(oracle, shuffled, checkpoint=path)
    assert (result.x, result.search.answers[:4]) == (name(17), search.answers)
    assert pba.load(path).result().success
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("parents", "options", "error", "message"),
    [
        ({1: [2], 2: [3], 3: [1]}, {}, ValueError, "has a cycle"),
        ({1: [1]}, {}, ValueError, "has a cycle"),
        ({}, {}, ValueError, "no node with a parent"),
        ({1: []}, {}, ValueError, "no node with a parent"),
        ([(1, 0)], {}, TypeError, "must be a dict"),
        ({"b": "abc"}, {}, TypeError, "must be a list"),
        ({1: 0}, {}, TypeError, "must be a list"),
        ({1: [None]}, {}, ValueError, "None as a node"),
        ({1: [0], 2: [1]}, {"prior": {1: 1}}, ValueError, r"prior lacks \[2\]"),
        ({1: [0]}, {"prior": [1]}, TypeError, "must be a dict"),
        ({"b": ["a"]}, {"prior": {"b": -1}}, ValueError, r"prior\['b'\]=-1.0 is below 0"),
    ],
)
def test_a_bad_graph_is_refused(parents, options, error, message):
    with pytest.raises(error, match=message):
        GraphSearch(parents, **options)


def test_a_test_that_fails_at_the_root_too_is_soon_called_so():
    result = bisect_graph(lambda node: True, generated_history(50))
    assert "Even the first candidate" in result.message
    assert result.nfev < 100


def test_an_answer_at_an_unknown_node_is_refused():
    with pytest.raises(ValueError, match="at='c' is not a node"):
        GraphSearch({"b": ["a"]}).tell(True, at="c")


@pytest.mark.parametrize("rate", [1, 0.5])
def test_a_breakage_that_was_repaired_before_its_merge_is_not_blamed(rate):
    histories = [repaired_branches(run, rate) for run in range(100, 112)]
    results = [(bisect_graph(oracle, parents), culprit) for parents, culprit, oracle in histories]
    assert sum(result.success and result.x == culprit for result, culprit in results) >= 11


def test_a_branch_is_not_asked_unless_its_merge_is_blamed():
    for run in range(10):
        parents, culprit, oracle = repaired_branches(run)
        search = bisect_graph(oracle, parents, noise=0).search
        assert all(search.merges(k) in ([], search.merges(culprit)) for k, _ in search.answers)


@pytest.mark.parametrize(("rate", "least_right"), [(1, 10), (0.5, 9)])
def test_a_fix_is_found_beside_a_branch_that_never_had_the_bug(rate, least_right):
    right = 0
    for run in range(10):
        parents, fix, oracle = fix_beside_an_old_branch(run, rate)
        result = bisect_graph(oracle, parents, increasing=False, maxfev=200)
        right += result.success and result.x == fix
    assert right >= least_right


# The main line is 0 to 20. The old branch has two roots, and 3 merges it.
OLD_BRANCH = {-2: [-1], -4: [-2, -3]} | {node: [node - 1] for node in range(1, 21)} | {3: [2, -4]}


@pytest.mark.parametrize("options", [{}, {"noise": 0}, {"increasing": False}, {"measure": True}])
@pytest.mark.parametrize("culprit", [2, 3, 4])
def test_an_old_branch_that_acts_as_after_the_change_hides_no_culprit(culprit, options):
    rng = random.Random(0)

    def oracle(node):
        is_after = not 0 <= node < culprit
        if options.get("measure"):
            return rng.gauss(10 + is_after, 0.1)
        return is_after == options.get("increasing", True)

    result = bisect_graph(oracle, OLD_BRANCH, **options)
    assert (result.x, result.success) == (culprit, True)
    assert ("parent -4 was set aside" in result.message) == (culprit == 3)
    assert result.rates in [None, (0, 1), (1, 0)]


def test_a_merge_with_a_parent_set_aside_stays_confirmed_in_any_order_of_parents(tmp_path):
    path = tmp_path / "state.json"
    first = bisect_graph(lambda node: not 0 <= node < 3, OLD_BRANCH, checkpoint=path)
    assert pba.load(path).result() == first
    search = GraphSearch({node: own[::-1] for node, own in OLD_BRANCH.items()})
    search.resume(path)
    assert (search.result().x, search.result().success) == (3, True)


def test_a_change_at_the_first_commit_of_an_old_branch_is_not_blamed_on_its_merge():
    result = bisect_graph(descendants(OLD_BRANCH, -2).__contains__, OLD_BRANCH)
    assert (result.x, result.success) == (-2, True)


def test_the_merges_that_brought_the_culprit_in_are_named_also_after_loading(tmp_path):
    parents = {
        "main": ["root"],
        "topic": ["root"],
        "culprit": ["root"],
        "inner": ["topic", "culprit"],
        "outer": ["main", "inner"],
    }
    result = bisect_graph({"culprit", "inner", "outer"}.__contains__, parents)
    assert "The merge outer brought it in" in result.message
    result.search.save(tmp_path / "state.json")
    for search in result.search, pba.load(tmp_path / "state.json"):
        assert search.merges("culprit") == ["inner", "outer"]
        assert (search.merges("topic"), search.merges("main")) == (["outer"], [])


def test_a_merge_without_weight_still_leads_to_the_commits_that_it_brings():
    parents, culprit, oracle = repaired_branches(0)
    prior = {node: 1 if len(own) == 1 else 0 for node, own in parents.items()}
    result = bisect_graph(oracle, parents, prior=prior)
    assert (result.x, result.success) == (culprit, True)


@pytest.mark.parametrize("rate", [1, 0.5])
def test_a_culprit_that_the_prior_rules_out_soon_ends_the_run(rate):
    parents, culprit, oracle = repaired_branches(1, rate)
    prior = {node: 0 if node % 3 == culprit % 3 else 1 for node in parents}
    result = bisect_graph(oracle, parents, prior=prior)
    assert (result.interval, result.status) == ((culprit, culprit), "unconfirmed")
    assert "weight of 0" in result.message
    assert result.nfev < 40 / rate**2


def test_one_flaky_tip_among_many_is_found_without_a_budget():
    rng = random.Random(0)
    result = bisect_graph(
        lambda tip: tip == 7 and rng.random() < 0.5, {i: [0] for i in range(1, 300)}
    )
    assert (result.x, result.success) == (7, True)


def test_nodes_with_equal_reprs_keep_their_own_answers(tmp_path):
    class Build:
        def __repr__(self):
            return "a build"

    builds = [Build() for _ in range(6)]
    parents = {"a build": [builds[-1]]} | {b: [a] for a, b in pairwise(builds)}
    search = GraphSearch(parents)
    told = [(build, 0 if number < 3 else 1) for number, build in enumerate(builds)]
    for build, answer in told:
        search.tell(answer, at=build)
    search.save(tmp_path / "state.json")
    result = bisect_graph(
        lambda node: node not in builds[:3], parents, checkpoint=tmp_path / "state.json"
    )
    assert (result.x, list(result.search.answers[:6])) == (builds[3], told)
    assert len(dict(pba.load(tmp_path / "state.json").answers[:6])) == 6


@pytest.mark.parametrize("pattern", ["01101", "1101", "011011", "1110011", "0111101"])
def test_the_lasting_bug_is_named_in_a_branch_that_broke_before(pattern):
    parents = {node: [node - 1] for node in range(len(pattern))}
    parents["merge"] = [-1, len(pattern) - 1]
    broken = {"merge", *(node for node, answer in enumerate(pattern) if answer == "1")}
    result = bisect_graph(broken.__contains__, parents)
    assert (result.x, result.success) == (pattern.rindex("0") + 1, True)


def test_a_long_branch_is_not_walked():
    parents = {node: [node - 1] for node in range(2000)} | {2000: [-1, 1999]}
    result = bisect_graph(lambda node: node >= 123, parents)
    assert (result.x, result.success) == (123, True)
    assert result.nfev < 70
