import json
from decimal import Decimal
from fractions import Fraction

import pbaexact as pba

THIRD = Fraction(1, 3)
BACKENDS = ["exact", "mpmath", pba.Mpmath(digits=60), "float"]


def exactly(x):
    """The plain Fraction that a backend's number stands for."""
    if hasattr(x, "_mpf_"):
        sign, mantissa, exponent, _ = x._mpf_
        top = -int(mantissa) if sign else int(mantissa)
        return Fraction(top << max(exponent, 0), 1 << max(-exponent, 0))
    return Fraction(x)


def threshold(root, noise, rng=0):
    return pba.noisy(lambda x: exactly(x) >= root, noise, rng=rng)


def driven(search, oracle, count):
    for _ in range(count):
        search.tell(oracle(search.ask()))
    return search


class Recorded:
    """An oracle that notes each call, and raises instead of call number `fail_at`."""

    def __init__(self, oracle, fail_at=None, error=KeyboardInterrupt):
        self.oracle, self.fail_at, self.error, self.calls = oracle, fail_at, error, []

    def __call__(self, x):
        if len(self.calls) == self.fail_at:
            self.fail_at = None
            raise self.error
        self.calls.append(x)
        return self.oracle(x)


def _as_in_javascript(text):
    """JavaScript gives a whole float below 1e21 as its shortest digits, padded with zeros."""
    number = float(text)
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number


RESPELLINGS = {"JavaScript": _as_in_javascript, "all floats": float}


def respell(path, tool):
    """Save a JSON file again, as a tool does that holds every number as a float."""
    parse = RESPELLINGS[tool]
    document = json.loads(path.read_text(), parse_int=parse, parse_float=parse)
    path.write_text(json.dumps(document, indent=2))
