"""Finds claims by their ids or in files, and checks any choice of them."""

import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import TypeGuard

from pbaexact._numbers.wording import shown
from pbaexact.verification.claims import Claim, check, collecting
from pbaexact.verification.notes.report import Report

# These files hold pbaexact's own claims, in the order of the paper and then of docs/paper.md.
FILES = (
    "paper/setup.py",
    "paper/lemma1.py",
    "paper/proposition1_drift.py",
    "paper/proposition1_decay.py",
    "paper/proposition2.py",
    "paper/theorem1.py",
    "paper/lemma2.py",
    "paper/appendix_b.py",
    "paper/appendix_c.py",
    "library/shape.py",
    "library/theorem_a.py",
    "library/theorem_b.py",
    "library/theorem_c.py",
    "library/certificate.py",
    "library/interval.py",
    "library/confirmation.py",
    "library/refunds.py",
    "library/roots.py",
    "library/boundaries.py",
)


def _folder() -> Path:
    """Return the checkout's folder `verification`, or the copy of it that a wheel holds."""
    package = Path(__file__).parent
    installed = package / "proofs"
    return installed if installed.is_dir() else package.parents[1] / "verification"


@cache
def builtin_claims() -> dict[str, Claim]:
    """Return the claims of the paper and of the library, by id."""
    return {claim.id: claim for name in FILES for claim in _claims_in(str(_folder() / name))}


@contextmanager
def _importing_beside(paths: list[str]) -> Iterator[None]:
    """Let each file import the modules in its own folder, as it could if it were a program."""
    before = sys.path.copy()
    sys.path[:0] = [str(Path(path).resolve().parent) for path in paths]
    try:
        yield
    finally:
        sys.path[:] = before


def _is_file(chosen: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(chosen, str | PathLike) and fspath(chosen).lower().endswith(".py")


def _claims_in(path: str) -> list[Claim]:
    """Run a file. Return the claims that it makes, even under one name, and those it imports."""
    try:
        # What the file prints must not spoil the LaTeX or the JSON.
        with redirect_stdout(sys.stderr), collecting() as made:
            names = runpy.run_path(path)
    except (Exception, SystemExit) as error:  # An exit status of 0 must mean a check.
        raise ValueError(f"{path} did not run: {type(error).__name__}: {error}") from error
    named = [value for value in names.values() if isinstance(value, Claim)]
    if claims := [*made, *(one for one in named if one not in made)]:
        return claims
    raise ValueError(f"{path} has no claim; mark a function with pbaexact.verification's @claim")


def verify(*claims: Claim | str | PathLike[str]) -> Report:
    """Check claims, and the claims that they cite. A verdict stands only if its evidence does.

    Parameters
    ----------
    *claims : Claim, str or path
        Each is a function marked with `claim`, the id of a claim, or a ``.py`` file, which is run
        for the claims that it defines. With none, all of pbaexact's own claims are checked.

    Returns
    -------
    Report
        Its `failed` says whether anything failed, and printing it gives the derivations.

    Raises
    ------
    ValueError
        If an id is unknown or used twice, or a file does not run or has no claim.

    Examples
    --------
    >>> verify("C2a").failed
    False
    """
    with _importing_beside([fspath(chosen) for chosen in claims if _is_file(chosen)]):
        return Report(tuple(check(*_ids_and_claims(claims))))


def _ids_and_claims(
    claims: Sequence[Claim | str | PathLike[str]],
) -> tuple[list[str], dict[str, Claim]]:
    """Return the ids that were chosen, and every claim that they may cite."""
    known, ids = dict(builtin_claims()), []
    for chosen in claims or builtin_claims():
        if isinstance(chosen, Claim):
            own = [chosen]
        elif not isinstance(chosen, str | PathLike):
            raise TypeError(
                f"{shown(chosen)} is not a function marked with @claim, an id or a path"
            )
        elif _is_file(chosen):
            own = _claims_in(fspath(chosen))
        else:
            own = []
            ids.append(fspath(chosen))
        for claim in own:
            if known.setdefault(claim.id, claim) is not claim:
                raise ValueError(f"two claims have the id {claim.id!r}; give yours another")
            ids.append(claim.id)
    if unknown := [id for id in ids if id not in known]:
        raise ValueError(f"no claim has the id {unknown[0]!r}; the ids are {', '.join(known)}")
    return list(dict.fromkeys(ids)), known
