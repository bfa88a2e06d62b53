"""What a reader gets: the notes as text, JSON, Markdown and LaTeX, and the command."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sympy as sp

from pbaexact._cli.main import main
from pbaexact.verification import Range, claim, exact, inequality, prose, twin, verify
from pbaexact.verification.notes import tex

ROOT = Path(__file__).parents[2]
p = sp.Symbol("p", real=True)
AWKWARD = r"100% of #1 & {x_ \input{y} $ ~ ^ [z] 漢 é $\input{y}$ $^^5cinput$ $x}$ $x^$"


def own_report(text, symbol=p):
    steps = (
        prose(text),
        inequality(text, symbol * (1 - symbol) > 0, Range(symbol, 0, 1)),
        twin(exact("", 2, "<", 1)),
    )
    return verify(claim("X", text, text)(lambda: iter(steps)))


def test_a_users_note_has_none_of_our_notation():
    found = own_report("mine")
    assert str(found).startswith("X (mine)\n")
    assert "p·(1 − p) > 0" in str(found)
    assert not re.search("noise|posterior|bisection", found.as_latex())


def test_a_users_formulas_and_accents_are_kept():
    text = r"Erdős, Łącki and Hölder: $\mathbb{E} X_i^2 \le \frac{1}{4}$, for $5 or $6"
    assert tex.escaped(text) == (
        r"Erd\H{o}s, {\L}\ogonek{a}cki and H\"{o}lder: $\mathbb{E} X_i^2 \le \frac{1}{4}$, "
        r"for \$5 or \$6"
    )
    assert tex.escaped("5% of a_list") == r"5\% of a\_list"


def test_text_stays_text():
    found = own_report(AWKWARD + " <b>|\n[a](b)", sp.Symbol(r"\input{ж_%}", real=True))
    assert r"\input" not in found.as_latex()
    assert "^^" not in found.as_latex()
    assert set(re.findall(r"U\+\w+", found.as_latex())) == {"U+6F22", "U+0436"}
    assert r"&lt;b>\| [a\](b) |" in found.as_markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_awkward_text_compiles(tmp_path):
    commands = sorted(name for name in tex._MATH_COMMANDS if name not in ("left", "right", " "))
    every_command = " ".join(rf"$\sum\{name} | |$" for name in commands)
    text = f"{AWKWARD} Erdős, Ștefan, Gauß, Topsøe, “Λ ≤ ξ”. {every_command}"
    assert compiles(own_report(text, sp.Symbol("ж_%", real=True)).as_latex(), tmp_path)


def compiles(document, folder):
    (folder / "note.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "note.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    return True


def test_a_number_may_have_more_digits_than_python_writes(tmp_path):
    steps = [inequality("", abs(p) * 10**5000 < 1, Range(p, 0, 1)), exact("", 3**10000, ">", 1)]
    found = verify(claim("X", "", "")(lambda: iter(steps)))
    assert [step.failed for step in steps] == [True, False]
    assert "0" * 5000 in found.as_json()
    assert "0" * 5000 in found.as_latex().replace(r"\allowbreak ", "")
    if shutil.which("pdflatex"):
        assert compiles(found.as_latex(), tmp_path)


def test_a_tiny_logarithm_is_printed_with_its_true_digits():
    value = 10**20 * sp.log(1 + sp.Rational(1, 10**20))
    found = verify(claim("X", "", "")(lambda: iter([exact("it is {left}", value, "<", 2)])))
    assert "It is about 1.00000." in str(found)


def test_the_command_shows_the_claim_the_steps_their_certificates_and_the_conclusion(capsys):
    assert main(["verify", "C2b", "L2b"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"\nClaim\. E M'/M < 1.*\n  1\. .*\nConclusion\. The claim holds", shown, re.S)
    assert "= 4·p·(1 − p)·q2^2/(q2^2 − (1 − 2·p)^2·(q1 − q3)^2)" in shown
    assert re.search(r"whose sign can be read off:\s+\(1 − 2·q1\)·\(1 − 2·q3\)\n", shown)
    assert "the root is θ = 0" in shown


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


def test_a_claim_is_checked_though_a_later_one_takes_its_name(tmp_path):
    source = """
from pbaexact.verification import claim, exact, twin
for k in (5, 1):
    @claim(f"L{k}", "", "")
    def lemma(k=k):
        yield exact("", k, "<", 2)
        yield twin(exact("", 2, "<", 1))
"""
    (tmp_path / "mine.py").write_text(source)
    findings = verify(tmp_path / "mine.py").findings
    assert [(one.claim.id, one.verdict) for one in findings] == [("L5", "FAILED"), ("L1", "holds")]


def test_a_file_of_claims_imports_from_its_own_folder(tmp_path):
    (tmp_path / "shared_steps.py").write_text("from pbaexact.verification import *")
    source = "from shared_steps import *; steps = exact('', 1, '<', 2), twin(exact('', 2, '<', 1))"
    (tmp_path / "MINE.PY").write_text(source + "; mine = claim('X', '', '')(steps.__iter__)")
    assert not verify(tmp_path / "MINE.PY").failed
    assert str(tmp_path) not in sys.path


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
