"""These names are now in `backends`."""

from pbaexact._numbers.backends import (
    Arithmetic as Arithmetic,
    ExactArithmetic as ExactArithmetic,
    FloatArithmetic as FloatArithmetic,
    Scalar as Scalar,
)
