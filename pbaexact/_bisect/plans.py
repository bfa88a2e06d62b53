"""The plans of `bisect`, as its log and its state files hold them. Nothing here is tuned.

("step",) asks at the paper's query. ("step", offset, exponent) asks at a binary fraction, which
`StepCoder` spells. ("open", ...) begins a test on the `Terms` that follow, and ends with the side
to ask first. ("test", attempt, side, position) asks another question of that test. A step ends a
test that is still undecided. ("screen", x, if_false, if_true) asks beside a claim that has passed,
and says for each answer whether the claim then stands, falls, or (None) needs more such questions.
"""

from enum import StrEnum
from typing import NamedTuple, Self, TypeAlias

from gmpy2 import mpz

from pbaexact._bisect.dyadic import Dyadic, rounded_down
from pbaexact._engine.strategy import Saved
from pbaexact._numbers.formatting import exact_text
from pbaexact._numbers.parsing import MAX_DIGITS, read_count, read_number
from pbaexact._numbers.rational import Rational
from pbaexact._stats.axes import Interval

STEP = "step"
OPEN = "open"
TEST = "test"
SCREEN = "screen"
Plan: TypeAlias = tuple[Saved, ...]

# A question's position counts 2^-POSITION_BITS of its stretch, inward from the bracket's end.
POSITION_BITS = 20

# A longer offset is saved as hexadecimal text, since readers of JSON limit their integers.
_LONGEST_INTEGER_BITS = 53
_LARGEST_EXPONENT = 4 * MAX_DIGITS


class AttemptKind(StrEnum):
    """What a test of a bracket is for."""

    CLAIM = "claim"  # The bracket holds the root. Only this can be a success.
    CHECK = "check"  # The search is still on track, also at a higher working precision.
    PROBE = "probe"  # The answer changes exactly where the rounding of a number does.


class Terms(NamedTuple):
    """All that is fixed about a test before its first answer.

    Questions come from a `stretch` inside each end of the bracket. A claim is staked with `share`
    of the purse. Any other test starts at 1, and passes at a wealth of 1/`share`. A test fails
    when its wealth has fallen to `floor` times its start. `before` and `after` forecast the chance
    of a true answer on the two sides. A claim that `needs_screen` stands only after a screen.
    """

    kind: AttemptKind
    bracket: Interval
    stretch: Rational
    share: float
    floor: float
    before: float
    after: float
    needs_screen: bool = False

    def plan(self, side: int) -> Plan:
        lengths = self.bracket.lo, self.bracket.width, self.stretch
        bet = self.share, self.floor, self.before, self.after
        return OPEN, self.kind.value, *map(exact_text, lengths), *bet, self.needs_screen, side

    @classmethod
    def of_plan(cls, plan: Plan) -> Self:
        lo, width, stretch = (read_number(text, "bracket") for text in plan[2:5])
        share, floor, before, after = plan[5:9]
        if not (width > 0 and 0 <= 2 * stretch <= width):
            raise ValueError("a bracket is empty, or is narrower than its stretches")
        if not (0 < share < 1 and 0 < floor < 1 and 0 <= before <= after <= 1):
            raise ValueError("a test has a bet that cannot be made")
        bracket = Interval(lo, lo + width)
        return cls(AttemptKind(plan[1]), bracket, stretch, share, floor, before, after, plan[9])


class StepCoder:
    """Spells a step's point by its short offset from the point before.

    That point is rounded down to a multiple of 2^exponent, and `offset` such multiples are added.
    The first point is 0, or else the lower end of a bracket. Each check begins a new coder at its
    bracket, so that later steps can be read without the earlier ones.
    """

    def __init__(self, bracket: Interval | None = None) -> None:
        self._previous = Dyadic(mpz(0), 0)
        if bracket is not None:
            top, bottom = bracket.width.reduced()
            self._previous = rounded_down(bracket.lo, top.bit_length() - bottom.bit_length())
        self._last_encoded: tuple[Plan, Dyadic] = (), self._previous

    def encode(self, point: Dyadic) -> Plan:
        offset = int(point.mantissa - self._previous.mantissa_at(point.exponent))
        is_short = offset.bit_length() <= _LONGEST_INTEGER_BITS
        plan = STEP, offset if is_short else hex(offset), point.exponent
        self._last_encoded = plan, point
        return plan

    def decode(self, plan: Plan) -> Dyadic:
        """Return the plan's point, which becomes the point before the next."""
        encoded, point = self._last_encoded
        # A running search decodes what it has just encoded, and need not add long numbers again.
        if plan is not encoded:
            _, offset, exponent = plan
            if isinstance(offset, str):
                offset = int(offset, 16)
            point = Dyadic(self._previous.mantissa_at(exponent) + offset, exponent)
        self._previous = point
        return point


def read_plan(saved: Saved, *, paper: bool) -> Plan:
    """Return a plan from a file. `paper` says whether the steps are the paper's queries."""
    kind, *fields = saved
    if kind == STEP and paper and not fields:
        return (STEP,)
    if kind == STEP and not paper:
        offset, exponent = fields
        is_exponent = type(exponent) is int and abs(exponent) <= _LARGEST_EXPONENT
        if type(offset) in (int, str) and is_exponent:
            return STEP, offset, exponent
    if kind == TEST:
        index, side, position = fields
        position = read_count(position, "position", 0, 2**POSITION_BITS - 1)
        return TEST, read_count(index, "attempt"), read_count(side, "side", 0, 1), position
    if kind == OPEN:
        tested, lo, width, stretch, *bet, needs_screen, side = fields
        side = read_count(side, "side", 0, 1)
        return OPEN, tested, lo, width, stretch, *map(float, bet), bool(needs_screen), side
    if kind == SCREEN:
        x, *verdicts = fields
        if len(verdicts) == 2 and all(one is None or type(one) is bool for one in verdicts):
            return SCREEN, float(x), *verdicts
    raise ValueError("its log has a plan that cannot be read")
