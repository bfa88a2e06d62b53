import json
import math
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from pbaexact._boundaries import check as spots
from pbaexact._changepoint import trials
from pbaexact._cli.main import main
from pbaexact._exact import rule
from pbaexact._experiments import bound, certificate
from pbaexact._stats import betting
from pbaexact.verification import (
    Report,
    cites,
    claim,
    exact,
    identity,
    prose,
    twin,
    verify,
)
from pbaexact.verification.catalogue import FILES, builtin_claims
from pbaexact.verification.claims import check
from pbaexact.verification.notes import formulas, wording
from pbaexact.verification.provers import decide
from pbaexact.verification.statements import expanded
from tests.verification.test_notes import compiles

CLAIMS = builtin_claims()
UNCACHED_SEARCH = certificate.find_certificate.__wrapped__
ROOT = Path(__file__).parents[2]
x = sp.Symbol("x", real=True)


@pytest.fixture(scope="module")
def report():
    return verify()


@pytest.fixture(scope="module")
def findings(report):
    return {finding.claim.id: finding for finding in report.findings}


def failing(*ids):
    return [finding.claim.id for finding in verify(*ids).findings if finding.failed]


def has_a_failed_step(id):
    return any(step.failed for step in CLAIMS[id].derive())


def own(*steps, verdict="holds", correction="", id="X"):
    return claim(id, "here", "1 = 2", verdict, correction)(lambda: iter(steps))


def test_all_evidence_passes(report):
    assert not report.failed, report.as_list()


def test_no_verdict_survives_a_change_to_or_from_holds(findings):
    recorded = {id: replace(CLAIMS[id], derive=f.steps.__iter__) for id, f in findings.items()}
    for id, stated in recorded.items():
        others = ("misprint", "false", "gap") if stated.verdict == "holds" else ("holds",)
        for verdict in others:
            for correction in ("", "something else"):
                changed = {**recorded, id: replace(stated, verdict=verdict, correction=correction)}
                objections = check([id], changed)[0].objections
                # An exact example alone is all that a gap can show.
                has_example = any(step.kind == "exact" for step in findings[id].steps)
                assert objections or (verdict == "gap" and correction and has_example), id


def test_a_verdict_of_holds_beside_a_counterexample_exits_with_1(monkeypatch, capsys):
    monkeypatch.setitem(CLAIMS, "L2c", replace(CLAIMS["L2c"], verdict="holds", correction=""))
    assert main(["verify", "L2c"]) == 1
    assert "contradicts its own counterexample" in capsys.readouterr().out


@pytest.mark.parametrize("verdict", ["holds", "misprint", "false", "gap"])
def test_prose_supports_no_verdict(verdict):
    correction = "" if verdict == "holds" else "2 = 2"
    assert verify(own(prose("Obviously."), verdict=verdict, correction=correction)).failed


def test_a_proof_needs_a_twin_and_sound_citations():
    step, control = exact("", 1, "<", 2), twin(exact("", 3, "<", 2))
    assert not verify(own(step, control, cites("", "C1"))).failed
    for steps, reason in (
        ((step,), "needs a twin"),
        ((step, control, cites("", "T1b")), "rests on T1b"),
        ((step, control, cites("", "X")), "citing X is circular"),
        ((step, control, cites("", "C9")), "no claim has the id C9"),
        ((step, control, x > 0), "x > 0 is not a step"),
    ):
        found = verify(own(*steps))
        assert found.failed
        assert reason in found.as_list()


@pytest.mark.parametrize(
    ("id", "formula"),
    [
        ("C3c", "283/400 = 16/25"),
        ("S2a", "19/100 ≥ 1/5"),
        ("S2c", "441/500 = 449/500"),
        ("E8", "105506241/493203125 ≥ 3/50"),
        ("P2b", "43011/62500 ≤ 25/81"),
        ("P2c", "0 = 9/10"),
        ("L2b", "11/20 = −7/20"),
        ("T2a", "10154403 ≤ 10000000"),
    ],
)
def test_exact_examples_match_an_independent_derivation(findings, id, formula):
    (record,) = json.loads(Report((findings[id],)).as_json())
    assert formula in [step["formula"] for step in record["steps"]]


def test_the_rounds_of_the_resonance_are_the_fuss_catalan_numbers():
    counts = CLAIMS["Q6"].derive.__globals__["_excursions"]()
    assert counts == {3 * j + 2: 2 * math.comb(3 * j + 2, j) // (3 * j + 2) for j in range(30)}


def test_the_table_in_the_docs_is_the_programs_output(report):
    page = (ROOT / "docs" / "paper.md").read_text(encoding="utf-8")
    assert f"\n\n{report.as_markdown()}\n" in page


def stake_from_a_full_purse(self, share):
    return share


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "ids"),
    [
        (betting, "log_threshold", lambda risk: 0.01, ["G0"]),
        (betting, "log_threshold", lambda risk: -betting.log_abs(2 * risk), ["G0", "G2", "G3"]),
        (betting.Purse, "withdraw", stake_from_a_full_purse, ["G0", "G2", "G3"]),
        (betting, "side_factor", lambda p, expected: 2 - p if expected else 2 * p, ["G2"]),
        (betting, "trial_factor", lambda _, asked, a, b: 2 * (a if asked else b) / (a + b), ["G3"]),
        (betting, "toss", lambda seed, number, chance: number % 10 < 10 * chance, ["G3"]),
    ],
)
def test_a_laxer_confirmation_in_the_library_breaks_the_verification(
    monkeypatch, owner, name, wrong, ids
):
    monkeypatch.setattr(owner, name, wrong)
    assert all(map(has_a_failed_step, ids))


@pytest.mark.parametrize("stake", [1.0, 0.5], ids=["all of the risk each time", "half of it"])
def test_a_bisect_that_does_not_share_its_risk_breaks_the_verification(monkeypatch, stake):
    monkeypatch.setattr(betting.Purse, "withdraw", lambda self, share: stake)
    assert has_a_failed_step("G2")
    assert has_a_failed_step("G3")


def wealth_from_e_to_the_fifth(gains, restarts, right=betting.log_wealth_before_looks):
    return right(gains, restarts) + 5


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (betting, "log_wealth_before_looks", wealth_from_e_to_the_fifth),
        (betting, "FIRST_STAKE", math.exp(5)),
        (betting, "RESTART_STAKE", 0.05),
        (betting, "log_threshold", lambda risk: -math.log(2 * risk)),
        (betting, "mean_log_factors", lambda b, y, c: np.log1p(np.clip(b * y, -c, None))),
    ],
)
def test_a_laxer_wealth_in_find_root_breaks_the_verification(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong)
    assert has_a_failed_step("G5")


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (betting, "spot_pass_chance", lambda share, risk: 1 - (1 - risk) * share),
        (betting, "proved_percent", lambda *terms, right=betting.proved_percent: right(*terms) + 5),
        (spots, "SideTest", lambda stake, *terms: betting.SideTest(1.5 * stake, *terms)),
    ],
)
def test_a_laxer_check_of_a_boundary_breaks_the_verification(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong)
    assert has_a_failed_step("G6")


def without_wrong_answers(self, weights, right=certificate._MeanWeight.__call__):
    self._flip = 0
    return right(self, weights)


def without_quieter_oracles(self, weights, right=certificate._MeanWeight.__call__):
    self._at_most = False
    return right(self, weights)


def with_the_least_weight(weights, right=certificate._window_maxima):
    return -right(-weights)


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (certificate._MeanWeight, "__call__", without_wrong_answers),
        (certificate, "_window_maxima", with_the_least_weight),
        (certificate._MeanWeight, "__call__", without_quieter_oracles),
        (bound, "_prefactor", lambda found: 1.5),
        (None, "", None),
    ],
)
def test_a_laxer_certificate_breaks_the_verification(monkeypatch, owner, name, wrong):
    # A coarse search keeps this quick, and fresh caches keep its results from other tests.
    monkeypatch.setattr(certificate, "_COARSE_GRIDS", [certificate.Grid(2**9, 6)])
    monkeypatch.setattr(certificate, "_FINE_GRIDS", [certificate.Grid(2**9, 1)])
    for module in (certificate, bound):
        monkeypatch.setattr(module, "find_certificate", UNCACHED_SEARCH)
    monkeypatch.setattr(bound, "_certified_bound", bound._certified_bound.__wrapped__)
    if owner is not None:
        monkeypatch.setattr(owner, name, wrong)
    assert has_a_failed_step("CERT2") == (owner is not None)


def refund_the_winnings(self, take=betting.PairedTrial.take_back_stake):
    return 2 * take(self)


def settle_at_the_best_answer(share, asked_leader, odds):
    return max(betting.trial_factor(share, asked_leader, one, 1) for one in odds)


def count_retries_as_first_tries(self, candidates, answers, add=trials._Round.add):
    add(self, candidates, answers)
    self.log_factor_of_first_tries = self.log_factor


def stake_for_free(self, share):
    return share * self.left


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (betting, "log_threshold", lambda risk: -math.log(2 * risk)),
        (betting.PairedTrial, "take_back_stake", refund_the_winnings),
        (betting.Purse, "withdraw", stake_for_free),
        (betting, "settled_factor", settle_at_the_best_answer),
        (trials._Round, "add", count_retries_as_first_tries),
    ],
)
def test_a_laxer_trial_for_integers_fails_a_step_of_its_own(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong)
    assert has_a_failed_step("G4")


def test_a_larger_rate_for_noisier_oracles_breaks_the_verification(monkeypatch):
    rate = bound.closed_rate_above
    monkeypatch.setattr(bound, "closed_rate_above", lambda *noises: 2 * rate(*noises))
    assert has_a_failed_step("Q4")


def test_other_factors_break_the_verification(monkeypatch, capsys):
    true_factors = rule.factors
    monkeypatch.setattr(rule, "factors", lambda answer, noise: true_factors(answer, noise * 9 / 10))
    ids = ("R", "C1", "C2a", "C2b", "C3a", "C3d", "L2a", "L2b", "P2a", "G1")
    assert all(map(has_a_failed_step, ids))
    assert main(["verify", "C2a"]) == 1
    assert "Conclusion. FAILED" in capsys.readouterr().out


def test_the_misprint_of_lemma_2_as_the_rule_breaks_the_verification(monkeypatch):
    def misprinted(cdf, answer, noise, *, left_of_query):
        left, right = rule.factors(answer, noise)
        return left * (1 - cdf) if left_of_query else 1 - right * (1 - cdf)

    monkeypatch.setattr(rule, "updated_cdf", misprinted)
    assert failing("R", "C1", "C3a", "L2b") == ["R", "C3a", "L2b"]


def test_a_certificate_that_swaps_the_ends_of_a_cell_breaks_the_verification(monkeypatch):
    gains = certificate.gains_below_half
    monkeypatch.setattr(certificate, "gains_below_half", lambda a, b, *rest: gains(b, a, *rest))
    assert has_a_failed_step("CERT")


def test_a_larger_closed_form_breaks_the_verification_and_all_that_cites_it(monkeypatch):
    squared = bound.squared_closed_rate
    monkeypatch.setattr(bound, "squared_closed_rate", lambda *noises: 2 * squared(*noises))
    assert failing("A3", "A4", "T1") == ["A4", "T1"]


def test_z3_agrees_with_the_sign_certificates_of_the_three_main_results(monkeypatch):
    monkeypatch.setattr(decide, "certify", lambda *_: None)
    assert failing("C2a", "C3a", "C3b", "C3c", "L2a") == []


def test_a_derivation_that_raises_fails_along_with_those_that_cite_it():
    @claim("X", "", "", "holds")
    def broken():
        yield identity("", 1 / 0, 1)

    @claim("Y", "", "", "holds")
    def dependent():
        yield cites("", "X")

    first, second = verify(broken, dependent).findings
    assert re.search(r"test_claims.py, line \d+ with ZeroDivisionError", first.objections[0])
    assert (first.failed, second.steps[0].failed) == (True, True)


def test_the_notes_say_what_their_counterexamples_show(report):
    notes = " ".join(str(report).split())
    assert "where p* = ln(2 − 2·p)/ln((1 − p)/p)" in notes
    assert "So E M_n ≥ 3/50 for every n ≥ 1" in notes
    assert not re.search(r"1/9 < 1/9|==|\{left\}|\{right\}|\*\*", notes)


def test_every_printed_formula_and_certificate_has_the_value_that_was_checked(report):
    steps = [step for finding in report.findings for step in finding.steps]
    relations = [step for step in steps if step.machine_checked and step.statement.is_Relational]
    assert len(relations) > 300
    for step in relations:
        sides = [expanded(side) for side in step.statement.args]
        printed = formulas._with_fewer_minuses(step.statement, step.domain)
        pairs = list(zip(sides, map(expanded, printed.args), strict=True))
        if step.certificates:
            larger, smaller = sides if step.statement.rel_op in (">", ">=") else sides[::-1]
            pairs += [(larger - smaller, one) for one in wording.certificates(step)]
        for checked, shown in pairs:
            if checked != shown:
                symbols = sorted(checked.free_symbols | shown.free_symbols, key=str)
                point = {symbol: 1 / (3.7 + index) for index, symbol in enumerate(symbols)}
                value = complex(checked.xreplace(point))
                assert complex(shown.xreplace(point)) == pytest.approx(value), step.text


def test_the_latex_opens_with_what_breaks_the_proof_and_compiles(report, tmp_path):
    document = report.as_latex()
    titles = re.findall(r"\\subsection\*\{(\w+)\.", document)
    assert titles[:3] == ["E8", "L2c", "B2"]
    verdicts = [CLAIMS[id].verdict for id in titles[3:]]
    assert verdicts == sorted(verdicts, key=["false", "gap", "misprint", "holds"].index)
    assert sorted(titles) == sorted(CLAIMS)
    assert "U+" not in document
    assert not shutil.which("pdflatex") or compiles(document, tmp_path)


def test_the_catalogue_lists_every_file_of_claims():
    folder = ROOT / "verification"
    assert {path.relative_to(folder).as_posix() for path in folder.glob("*/*.py")} == set(FILES)
