"""Every claim by id: the paper's in its order, then the library's."""

from verification.library import certificate, guarantees, shape, theorem_a
from verification.paper import (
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
        *certificate.CLAIMS,
        *guarantees.CLAIMS,
    )
}
