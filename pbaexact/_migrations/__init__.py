"""Brings the state files of earlier releases up to the current format.

A migration imports no solver. It holds whatever its version needs for decoding, frozen, so that no
later change to a solver can alter what an old file means.
"""

from importlib import import_module

from pbaexact._state.document import VERSION, Document
from pbaexact._state.encoding import plain, with_arrays

# They are named and not imported, so that opening a current file loads none of them.
_MODULES = {
    "bisect": "bisect",
    "integers": "changepoint",
    "graph": "changepoint",
    "find_root": "roots",
    "fit_boundary": "boundaries",
    "fit_hyperplane": "boundaries",
}
_RENAMED_EVENTS = {"aim": "goal", "steer": "unrequested"}


def upgraded(document: Document) -> Document:
    """Return a solver's state in the current format, with its arrays unpacked.

    A module's `from_version_N` takes plain JSON of that version, and returns the fields that it
    replaces, with the `version` that they have. Events have their current names throughout.
    """
    # Before version 3, `to_document` left the version out.
    version = document.get("version", 2 if "log" in document else 1)
    if version == VERSION:
        return document
    document = plain(document)
    if version == 2:
        log = [[_RENAMED_EVENTS.get(kind, kind), *fields] for kind, *fields in document["log"]]
        document = {**document, "log": log}
    while version < VERSION:
        module = import_module(f"{__name__}.{_MODULES[document['kind']]}")
        migrate = getattr(module, f"from_version_{version}")
        document = {**document, **plain(migrate(document))}
        version = document["version"]
    current: Document = with_arrays(document)
    return current
