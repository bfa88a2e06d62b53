"""The paper's section 2.1, word for word: the tests' reference and the benchmarks' baseline."""

from fractions import Fraction


class Textbook:
    """A list of pieces (left, right, density), all rescaled at each answer."""

    def __init__(self, noise, pieces=((0, 1, 1),), number=Fraction):
        self.noise = noise
        self.pieces = [tuple(map(number, piece)) for piece in pieces]
        self.half = number(1) / 2

    def quantile(self, level):
        for left, right, density in self.pieces:
            mass = (right - left) * density
            if level <= mass and density:
                return left + level / density
            level -= mass
        return self.pieces[-1][1]

    def ask(self):
        self.query = self.quantile(self.half)
        return self.query

    def tell(self, answer):
        """Takes the answer at the query that `ask` last gave."""
        query, likely, unlikely = self.query, 2 * (1 - self.noise), 2 * self.noise
        below, above = (likely, unlikely) if answer else (unlikely, likely)
        pieces = []
        for left, right, density in self.pieces:
            if left < query:
                pieces.append((left, min(right, query), density * below))
            if right > query:
                pieces.append((max(left, query), right, density * above))
        self.pieces = pieces

    def cdf(self, x):
        return sum((min(x, right) - left) * f for left, right, f in self.pieces if left < x)

    def pdf(self, x):
        return next(density for _, right, density in self.pieces if x <= right)

    def mean(self):
        return sum((right**2 - left**2) * density / 2 for left, right, density in self.pieces)

    def queries(self, answers):
        """Every query on the way through these answers, and the one after."""
        found = []
        for answer in answers:
            found.append(self.ask())
            self.tell(answer)
        return [*found, self.ask()]
