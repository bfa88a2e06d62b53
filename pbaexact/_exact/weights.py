"""These names are now in `rule`."""

from pbaexact._exact.rule import (
    integer_weights as integer_weights,
    most_exact_answers as most_exact_answers,
)
