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


def applied(ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
    exact = ufunc.__name__ not in BY_METHOD and any("O" in loop for loop in ufunc.types)
    arrays = (
        np.array(value, object if exact else float) if isinstance(value, Fraction) else value
        for value in inputs
    )
    return getattr(ufunc, method)(*arrays, **options)
