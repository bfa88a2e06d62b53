import json
import subprocess
import sys
from pathlib import Path

import pytest
import sympy as sp

from pbaexact._experiments import bound, certificate
from pbaexact._posterior import rule
from verification import report
from verification.__main__ import main
from verification.catalogue import CLAIMS
from verification.logic import smt
from verification.logic.claims import check, claim
from verification.logic.domains import Range
from verification.logic.evidence import (
    Kind,
    Outcome,
    cites,
    counterexample,
    identity,
    inequality,
    prose,
    twin,
)
from verification.logic.signs import certifies

ROOT = Path(__file__).parents[1]
x, y = sp.symbols("x y", real=True)
OPEN, CLOSED = (Range(x, 0, 1),), (Range(x, 0, 1, "[]"),)


@pytest.fixture(scope="module")
def findings():
    return dict(zip(CLAIMS, check(CLAIMS, CLAIMS), strict=True))


def failing(*ids):
    return [finding.claim.id for finding in check(ids, CLAIMS) if finding.failed]


def test_all_evidence_passes(findings):
    assert [(id, step) for id, f in findings.items() for step in f.steps if step.failed] == []


def test_each_verdict_has_the_evidence_it_needs(findings):
    for id, finding in findings.items():
        kinds, verdict = {step.kind for step in finding.steps}, finding.claim.verdict
        proves = bool(kinds & {Kind.IDENTITY, Kind.INEQUALITY})
        assert Kind.TWIN in kinds or not proves, id
        assert proves or verdict != "holds", id
        assert bool(finding.claim.correction) == (verdict != "holds"), id
        assert (Kind.COUNTEREXAMPLE in kinds) == (verdict in ("misprint", "false")), id
        assert proves or Kind.CITATION in kinds or verdict == "gap", id


@pytest.mark.parametrize(
    ("id", "formula"),
    [
        ("C3c", "283/400 == 16/25"),
        ("S2a", "19/100 >= 1/5"),
        ("S2c", "441/500 == 449/500"),
        ("E8", "105506241/493203125 >= 3/50"),
        ("P2b", "43011/62500 <= 25/81"),
        ("P2c", "0 == 9/10"),
        ("L2b", "11/20 == -7/20"),
        ("T2a", "1015 <= 1000"),
    ],
)
def test_exact_examples_match_an_independent_derivation(findings, id, formula):
    assert formula in [step.formula for step in findings[id].steps]


def test_the_table_in_the_docs_is_the_programs_output(findings):
    page = (ROOT / "docs" / "paper.md").read_text(encoding="utf-8")
    assert f"\n\n{report.as_markdown(list(findings.values()))}\n" in page


def test_other_factors_break_the_verification(monkeypatch, capsys):
    true_factors = rule.factors
    monkeypatch.setattr(rule, "factors", lambda answer, noise: true_factors(answer, noise * 9 / 10))
    ids = ("R", "C1", "C2a", "C2b", "C3a", "C3d", "L2a", "L2b", "P2a", "G1")
    assert failing(*ids) == list(ids)
    assert main(["C2a"]) == 1
    assert "C2a   FAILED" in capsys.readouterr().out


def test_the_misprint_of_lemma_2_as_the_rule_breaks_the_verification(monkeypatch):
    def misprinted(cdf, answer, noise, *, left_of_query):
        left, right = rule.factors(answer, noise)
        return left * (1 - cdf) if left_of_query else 1 - right * (1 - cdf)

    monkeypatch.setattr(rule, "updated_cdf", misprinted)
    assert failing("R", "C1", "C3a", "L2b") == ["R", "C3a", "L2b"]


def test_a_certificate_that_swaps_the_ends_of_a_cell_breaks_the_verification(monkeypatch):
    gains = certificate.gains_below_half
    monkeypatch.setattr(certificate, "gains_below_half", lambda a, b, *rest: gains(b, a, *rest))
    assert any(step.failed for step in CLAIMS["CERT"].derive())


def test_a_larger_closed_form_breaks_the_verification_and_all_that_cites_it(monkeypatch):
    squared = bound.squared_closed_rate
    monkeypatch.setattr(bound, "squared_closed_rate", lambda noise: 2 * squared(noise))
    assert failing("A3", "A4", "T1") == ["A4", "T1"]


@pytest.mark.parametrize(
    ("statement", "domain", "outcome"),
    [
        (x * (1 - x) > 0, OPEN, Outcome.TRUE),
        (x * (1 - x) > 0, CLOSED, Outcome.FALSE),
        (x * (1 - x) >= 0, CLOSED, Outcome.TRUE),
        ((3 * x - 1) ** 2 > 0, OPEN, Outcome.FALSE),
        ((3 * x - 1) ** 2 > sp.Rational(1, 10**40), OPEN, Outcome.FALSE),
        (x * (x - 1) > 0, OPEN, Outcome.FALSE),
        (y < x, (*OPEN, Range(y, 0, x)), Outcome.TRUE),
        (y < x, (*OPEN, Range(y, 0, x, "(]")), Outcome.FALSE),
        (sp.sqrt(x) >= x, CLOSED, Outcome.TRUE),
        (sp.sqrt(x) <= x, CLOSED, Outcome.FALSE),
        (1 / x >= 1, CLOSED, Outcome.UNKNOWN),
        (sp.sqrt(2 * x - 1) <= 1, CLOSED, Outcome.UNKNOWN),
        (sp.Implies(x > 2, x < 0), OPEN, Outcome.UNKNOWN),
        (x ** sp.Rational(1, 3) <= 1, OPEN, Outcome.UNKNOWN),
    ],
)
def test_an_inequality_is_decided_on_its_whole_domain(statement, domain, outcome):
    assert inequality("", statement, domain).outcome is outcome


def test_z3_agrees_with_the_sign_certificates_of_the_three_main_results(monkeypatch):
    assert certifies(x * (1 - x) > 0, OPEN)
    monkeypatch.setattr("verification.logic.evidence.certifies", lambda *_: False)
    assert failing("C2a", "C2b", "C3a", "C3b", "C3c", "C3d", "L2a", "L2b") == []


def test_a_timeout_fails_a_proof_and_a_twin(monkeypatch):
    monkeypatch.setattr(smt.z3.Solver, "check", lambda _: smt.z3.unknown)
    step = inequality("", sp.sqrt(x) >= x, OPEN)
    assert step.failed
    assert twin(step).failed


def test_logarithms_split_only_over_factors_of_one_sign():
    assert not identity("", sp.log(x - x**2), sp.log(x) + sp.log(1 - x), OPEN).failed
    assert identity("", sp.log((2 * x - 1) ** 2), 2 * sp.log(2 * x - 1), OPEN).failed


def test_true_twins_and_false_counterexamples_fail():
    assert twin(identity("", (x + 1) ** 2, x**2 + 2 * x + 1)).failed
    assert counterexample("", 1, "<", 2).failed
    assert not counterexample("", 2, "<", 1).failed


def test_a_derivation_that_raises_fails_along_with_those_that_cite_it():
    @claim("X", "", "", "holds")
    def broken():
        yield identity("", 1 / 0, 1)

    @claim("Y", "", "", "holds")
    def dependent():
        yield cites("", "X")

    first, second = check(["X", "Y"], {"X": broken, "Y": dependent})
    assert "ZeroDivisionError" in first.steps[-1].reason
    assert (first.failed, second.failed) == (True, True)


def test_an_id_shows_its_derivation_with_prose_marked(capsys):
    assert main(["C2b"]) == 0
    shown = capsys.readouterr().out
    assert "= 4*p*q*a2^2/(-d^2*(a1 - a3)^2 + a2^2)" in shown
    assert "[prose, not machine-checked] Jensen's inequality" in shown
    assert not prose("").machine_checked


def test_an_unknown_id_is_named(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["C9"])
    assert "no claim has the id 'C9'; the ids are R, L1a" in capsys.readouterr().err


def test_the_program_prints_json():
    command = [sys.executable, "-m", "verification", "--json", "C2a", "L2b", "S2d"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    verdicts = [(record["id"], record["verdict"]) for record in json.loads(done.stdout)]
    assert verdicts == [("C2a", "holds"), ("L2b", "misprint"), ("S2d", "gap")]
