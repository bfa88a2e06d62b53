"""The files of `fit_boundary` and `fit_hyperplane`, which version 1 did not have."""

from pbaexact._state.document import Document


def from_version_2(document: Document) -> Document:
    return {"version": 3}
