import doctest
import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sympy as sp

from pbaexact import verification
from pbaexact._bisect.history import History
from pbaexact._cli.main import main
from pbaexact._exact import rule
from pbaexact._experiments import bound, certificate
from pbaexact._stats import betting
from pbaexact.verification import (
    Range,
    Report,
    cites,
    claim,
    counterexample,
    exact,
    identity,
    inequality,
    prose,
    steps as evidence,
    twin,
    verify,
)
from pbaexact.verification.catalogue import builtin_claims
from pbaexact.verification.claims import check
from pbaexact.verification.notes import formulas, latex
from pbaexact.verification.provers import smt
from pbaexact.verification.provers.signs import certifies
from pbaexact.verification.statements import inner_point
from pbaexact.verification.steps import Outcome

CLAIMS = builtin_claims()
ROOT = Path(__file__).parents[2]
x, y = sp.symbols("x y", real=True)
ln = sp.log
OPEN, CLOSED, POSITIVE = (Range(x, 0, 1),), (Range(x, 0, 1, "[]"),), (Range(x, 0),)
SQUARE = (*OPEN, Range(y, 0, 1))
DIVERGENCE = x * ln(x / y) + (1 - x) * ln((1 - x) / (1 - y))


@pytest.fixture(scope="module")
def report():
    return verify()


@pytest.fixture(scope="module")
def findings(report):
    return {finding.claim.id: finding for finding in report.findings}


def failing(*ids):
    return [finding.claim.id for finding in verify(*ids).findings if finding.failed]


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
        ("T2a", "1015 ≤ 1000"),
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
        (betting, "log_threshold", lambda risk: 0.01, ["G0", "G2", "G3"]),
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
    assert failing("G0", "G2", "G3") == ids


@pytest.mark.parametrize(
    "stake",
    [
        lambda self, purpose, trial: betting.Wealth(0.0),
        lambda self, purpose, trial: betting.Wealth(math.log(0.5)),
    ],
    ids=["the whole risk each time", "half of it each time"],
)
def test_a_bisect_that_does_not_share_its_risk_breaks_the_verification(monkeypatch, stake):
    monkeypatch.setattr(History, "stake", stake)
    assert failing("G0", "G2", "G3") == ["G2", "G3"]


def refund_the_winnings(self, take=betting.PairedTrial.take_back_stake):
    return 2 * take(self)


def stake_for_free(self, share):
    return share * self.left


@pytest.mark.parametrize(
    ("owner", "name", "wrong"),
    [
        (betting, "log_threshold", lambda risk: -math.log(2 * risk)),
        (betting.PairedTrial, "take_back_stake", refund_the_winnings),
        (betting.Purse, "withdraw", stake_for_free),
    ],
)
def test_a_laxer_purse_for_integers_fails_a_step_of_its_own(monkeypatch, owner, name, wrong):
    monkeypatch.setattr(owner, name, wrong)
    assert any(step.failed for step in CLAIMS["G4"].derive())


def test_a_larger_rate_for_noisier_oracles_breaks_the_verification(monkeypatch):
    rate = bound.closed_rate_above
    monkeypatch.setattr(bound, "closed_rate_above", lambda *noises: 2 * rate(*noises))
    assert any(step.failed for step in CLAIMS["Q4"].derive())


def test_other_factors_break_the_verification(monkeypatch, capsys):
    true_factors = rule.factors
    monkeypatch.setattr(rule, "factors", lambda answer, noise: true_factors(answer, noise * 9 / 10))
    ids = ("R", "C1", "C2a", "C2b", "C3a", "C3d", "L2a", "L2b", "P2a", "G1")
    assert all(any(step.failed for step in CLAIMS[id].derive()) for id in ids)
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
    assert any(step.failed for step in CLAIMS["CERT"].derive())


def test_a_larger_closed_form_breaks_the_verification_and_all_that_cites_it(monkeypatch):
    squared = bound.squared_closed_rate
    monkeypatch.setattr(bound, "squared_closed_rate", lambda *noises: 2 * squared(*noises))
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


@pytest.mark.parametrize(
    ("statement", "domain", "outcome"),
    [
        (ln(x) <= x - 1, POSITIVE, Outcome.TRUE),
        (ln(x) < x - 1, OPEN, Outcome.TRUE),
        (ln(x) < x - 1, (Range(x, 0, 1, "(]"),), Outcome.FALSE),
        (ln(x) < x - 1, (Range(x, 0, 7),), Outcome.UNKNOWN),
        (ln(x) <= x - 1 - sp.Rational(1, 10**30), (Range(x, 0, 7),), Outcome.UNKNOWN),
        (ln(x) > -100, OPEN, Outcome.UNKNOWN),
        (ln(x) < 100, POSITIVE, Outcome.UNKNOWN),
        (ln(x) <= 0, CLOSED, Outcome.UNKNOWN),
        (-x * ln(x) - (1 - x) * ln(1 - x) <= ln(2), OPEN, Outcome.TRUE),
        (-x * ln(x) - (1 - x) * ln(1 - x) < ln(2), (Range(x, 0, 0.7),), Outcome.UNKNOWN),
        (ln(1 + x) >= x * ln(2), CLOSED, Outcome.TRUE),
        (2 * (x - y) ** 2 <= DIVERGENCE, SQUARE, Outcome.TRUE),
        (3 * (x - y) ** 2 <= DIVERGENCE, SQUARE, Outcome.FALSE),
        (sp.And(ln(x) < 0, x < 0.5), OPEN, Outcome.FALSE),
    ],
)
def test_a_logarithm_is_proved_only_where_the_inequality_is_true(statement, domain, outcome):
    """Those left undecided are false or undefined, but at no sampled point."""
    assert inequality("", statement, domain).outcome is outcome


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        (sp.exp(x) > 1, "exp(x) is beyond the provers"),
        (ln(x) <= y, "each symbol needs a Range; y has none"),
        (ln(2 * x - 1) < 0, "it is undefined at x = "),
        (abs(ln(x)) > 0, "state abs(x) ≤ y as"),
        (sp.Or(ln(x) < 0, x > 2), "state each inequality by itself"),
        (ln(x) > -100, "Split the domain"),
    ],
)
def test_an_undecided_inequality_says_what_to_do(statement, advice):
    step = inequality("", statement, OPEN)
    assert step.failed
    assert advice in step.reason


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (Range(x, 5, 3), "no point has"),
        ((Range(x, 0, y), Range(y, 0, 1)), "after those of its ends"),
        (Range(sp.Symbol("x"), 3, 4), "two different symbols are called x"),
    ],
)
def test_a_domain_that_would_prove_anything_is_refused(domain, message):
    with pytest.raises(ValueError, match=message):
        inequality("", x > 2, domain)


def test_z3_agrees_with_the_sign_certificates_of_the_three_main_results(monkeypatch):
    assert certifies(x * (1 - x) > 0, OPEN)
    monkeypatch.setattr(evidence, "certifies", lambda *_: False)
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

    first, second = verify(broken, dependent).findings
    assert re.search(r"test_verification.py, line \d+ with ZeroDivisionError", first.objections[0])
    assert (first.failed, second.steps[0].failed) == (True, True)


def test_the_command_shows_a_note_with_the_claim_the_steps_and_the_conclusion(capsys):
    assert main(["verify", "C2b"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"\nClaim\. E M'/M < 1.*\n  1\. .*\nConclusion\. The claim holds", shown, re.S)
    assert "= 4·a2^2·p·q/(a2^2 − d^2·(a1 − a3)^2)" in shown
    assert re.search(r"Jensen's inequality.*\s+\[Prose: not machine-checked", shown)


def test_the_notes_say_what_their_counterexamples_show(report):
    notes = " ".join(str(report).split())
    assert "So E M_n ≥ 3/50 for every n ≥ 1" in notes
    assert not re.search(r"1/9 < 1/9|\(−[qd]\)|==|\{left\}|\{right\}|\*\*", notes)


def test_every_printed_formula_has_the_value_of_the_one_that_was_checked(report):
    steps = [step for finding in report.findings for step in finding.steps]
    relations = [
        step for step in steps if step.statement is not None and step.statement.is_Relational
    ]
    assert len(relations) > 300
    for step in relations:
        symbols = {*step.statement.free_symbols}
        point = inner_point(step.domain, symbols)
        named = {str(symbol): value for symbol, value in point.items()}
        p, a1, a3 = (named.get(name, 0) for name in ("p", "a1", "a3"))
        named = {"q": 1 - p, "d": 1 - 2 * p, "a2": 1 - a1 - a3} | named
        short = formulas.shortened(step.statement, step.domain)
        for checked, printed in zip(step.statement.args, short.args, strict=True):
            value = printed.xreplace({name: named[str(name)] for name in printed.free_symbols})
            assert complex(value) == pytest.approx(complex(checked.xreplace(point))), step.text


AWKWARD = r"100% of #1 & {x_ \input{y} $ ~ ^ [z] 漢 é"


@pytest.fixture(scope="module")
def document(report):
    weird = sp.Symbol("ж_%", real=True)
    steps = (prose(AWKWARD), inequality(AWKWARD, weird > 0, Range(weird, -1, 1)))
    failed = verify(own(*steps, id=AWKWARD)).findings
    return Report((*report.findings, *failed)).as_latex()


def test_the_latex_has_the_errata_first_and_keeps_text_as_text(document):
    titles = re.findall(r"\\subsection\*\{(\w+)\.", document)
    errata = [id for id, one in CLAIMS.items() if one.verdict != "holds"]
    assert titles == errata + [id for id in CLAIMS if id not in errata]
    assert document.index(r"\section{Errata}") < document.index(r"\subsection")
    assert set(re.findall(r"U\+\w+", document)) == {"U+6F22", "U+0436"}
    assert r"\input" not in document
    assert latex.escaped("5% of a_list") == r"5\% of a\_list"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(document, tmp_path):
    (tmp_path / "note.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "note.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]


def test_a_file_of_claims_is_checked_and_sets_the_exit_status(tmp_path, capsys):
    page = (ROOT / "docs" / "own-claims.md").read_text(encoding="utf-8")
    example = page.split("```python\n")[1].split("report = ")[0]
    example = re.sub(".*it falls least.*\n", "", example)
    path = tmp_path / "mine.py"
    path.write_text(example.replace("drift < 0", "drift > 0") + "print(1)", encoding="utf-8")
    assert main(["verify", str(path), "C1", "--json"]) == 1
    records = json.loads(capsys.readouterr().out)
    assert [(one["id"], one["verdict"]) for one in records] == [("ASYM", "FAILED"), ("C1", "holds")]
    assert [step["failed"] for step in records[0]["steps"]] == [False, True, False]


@pytest.mark.parametrize(
    ("words", "source", "message"),
    [
        (["C9"], "", "no claim has the id 'C9'; the ids are R, L1a"),
        (["R", "--latex", "--json"], "", "only one of"),
        (["absent.py"], "", "absent.py did not run: FileNotFoundError"),
        (["mine.py"], "x = 1", "mine.py has no claim"),
        (["mine.py"], "import sys; sys.exit(0)", "mine.py did not run: SystemExit"),
        (["mine.py"], "from pbaexact.verification import *; c = claim('R', '', '')(list)", "two"),
    ],
)
def test_bad_input_is_named(words, source, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(source)
    assert main(["verify", *words]) == 2
    assert message in capsys.readouterr().err


def test_the_folder_still_runs_as_a_program_in_a_checkout():
    command = [sys.executable, "-m", "verification", "--json", "R", "T1b", "S2d"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    verdicts = [(record["id"], record["verdict"]) for record in json.loads(done.stdout)]
    assert verdicts == [("R", "holds"), ("T1b", "misprint"), ("S2d", "gap")]


def test_the_folder_never_imports_itself_by_a_name_that_a_wheel_lacks():
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("verification/**/*.py")]
    assert sources
    assert not any(re.search(r"^\s*(from|import) verification", text, re.M) for text in sources)


@pytest.mark.parametrize("name", sorted(set(verification.__all__) - {"Steps"}))
def test_each_public_name_has_an_example_that_runs(name):
    thing = getattr(verification, name)
    examples = doctest.DocTestParser().get_doctest(
        thing.__doc__, {**vars(sys.modules[thing.__module__])}, name, None, None
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0 == failed
