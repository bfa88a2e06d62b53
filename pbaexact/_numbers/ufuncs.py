"""NumPy's ufuncs on fractions: exact where Python's operators are, else through `float`."""

from collections.abc import Callable
from fractions import Fraction
from typing import SupportsFloat

import numpy as np

# On an array of objects, each of these calls the element's method of the same name.
BY_METHOD = (
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "cbrt", "cos",
    "cosh", "deg2rad", "degrees", "exp", "exp2", "expm1", "fabs", "fmod", "hypot", "log", "log10",
    "log1p", "log2", "rad2deg", "radians", "rint", "sin", "sinh", "sqrt", "tan", "tanh",
)  # fmt: skip


def float_method(name: str) -> Callable[..., object]:
    ufunc = getattr(np, name)

    def method(*values: SupportsFloat) -> object:
        return ufunc(*map(float, values))

    return method


def _stays_exact(ufunc: np.ufunc, inputs: tuple[object, ...]) -> bool:
    if ufunc.__name__ in BY_METHOD or not any("O" in loop for loop in ufunc.types):
        return False
    # As in Python, arithmetic with a float rounds and a comparison does not. A long double has
    # no Python type, so it would hand a comparison straight back to NumPy.
    rounding = "gG" if "OO->?" in ufunc.types else np.typecodes["AllFloat"]
    return not any(np.asarray(value).dtype.char in rounding for value in inputs)


def applied(ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
    exact = _stays_exact(ufunc, inputs)
    arrays = (
        np.array(value, object if exact else float) if isinstance(value, Fraction) else value
        for value in inputs
    )
    return getattr(ufunc, method)(*arrays, **options)
