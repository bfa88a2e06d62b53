"""Every claim by id, the paper's and then the library's, and the check of any choice of them."""

import runpy
import sys
from contextlib import redirect_stdout
from os import PathLike, fspath

from .library import (
    certificate,
    confirmation,
    interval,
    refunds,
    shape,
    theorem_a,
    theorem_b,
    theorem_c,
)
from .logic.claims import Claim, check
from .notes.report import Report
from .paper import (
    appendix_b,
    appendix_c,
    lemma1,
    lemma2,
    proposition1_decay,
    proposition1_drift,
    proposition2,
    setup,
    theorem1,
)

CLAIMS = {
    claim.id: claim
    for claim in (
        *setup.CLAIMS,
        *lemma1.CLAIMS,
        *proposition1_drift.CLAIMS,
        *proposition1_decay.CLAIMS,
        *proposition2.CLAIMS,
        *theorem1.CLAIMS,
        *lemma2.CLAIMS,
        *appendix_b.CLAIMS,
        *appendix_c.CLAIMS,
        *shape.CLAIMS,
        *theorem_a.CLAIMS,
        *theorem_b.CLAIMS,
        *theorem_c.CLAIMS,
        *certificate.CLAIMS,
        *interval.CLAIMS,
        *confirmation.CLAIMS,
        *refunds.CLAIMS,
    )
}


def _claims_in(path: str) -> list[Claim]:
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil the LaTeX or the JSON
            names = runpy.run_path(path)
    except (Exception, SystemExit) as error:  # an exit status of 0 must mean a check
        raise ValueError(f"{path} did not run: {type(error).__name__}: {error}") from error
    if claims := [value for value in names.values() if isinstance(value, Claim)]:
        return claims
    raise ValueError(f"{path} has no claim; mark a function with pbaexact.verification's @claim")


def verify(*claims: Claim | str | PathLike[str]) -> Report:
    """Checks claims, and the claims that they cite. A verdict stands only if its evidence does.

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
    known, ids = dict(CLAIMS), []
    for chosen in claims or CLAIMS:
        if isinstance(chosen, Claim):
            own = [chosen]
        elif not isinstance(chosen, str | PathLike):
            raise TypeError(f"{chosen!r} is not a function marked with @claim, an id or a path")
        elif fspath(chosen).endswith(".py"):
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
    return Report(tuple(check(dict.fromkeys(ids), known)))
