"""The paper's section 2.1, word for word: the tests' reference and the benchmarks' baseline."""

import math
from fractions import Fraction


class Textbook:
    """A list of pieces (left, right, density), all rescaled at each answer."""

    def __init__(self, noise, pieces=((0, 1, 1),), number=Fraction):
        self.noise = noise
        self.pieces = [tuple(map(number, piece)) for piece in pieces]
        self.half = number(1) / 2

    def locate(self, level):
        """The index of the piece that holds this quantile, and the quantile."""
        below = 0
        for index, (left, right, density) in enumerate(self.pieces):
            through = below + (right - left) * density
            if through >= level and density:
                return index, left + (level - below) / density
            below = through
        raise ValueError(f"the pieces hold less than {level}")

    def quantile(self, level):
        return self.locate(level)[1]

    def ask(self):
        self.index, self.query = self.locate(self.half)
        return self.query

    def tell(self, answer, at=None, noise=None):
        """Take an answer by Bayes' rule. By default it is at the query that `ask` last gave."""
        noise = self.noise if noise is None else noise
        false_one, false_zero = noise if isinstance(noise, tuple) else (noise, noise)
        below, above = (1 - false_zero, false_one) if answer else (false_zero, 1 - false_one)
        if at is None:
            index, point, mass_below = self.index, self.query, self.half
        else:
            index = next(i for i, (_, right, _) in enumerate(self.pieces) if at <= right)
            point, mass_below = at, self.cdf(at)
        chance = below * mass_below + above * (1 - mass_below)
        below, above = below / chance, above / chance
        left, right, density = self.pieces[index]
        lower, upper = self.pieces[:index], self.pieces[index + 1 :]
        if left < point or at is None:
            lower.append((left, point, density))
        if point < right:
            upper.insert(0, (point, right, density))
        self.pieces = [(a, b, f * below) for a, b, f in lower]
        self.pieces += [(a, b, f * above) for a, b, f in upper]

    def cdf(self, x):
        return sum((min(x, right) - left) * f for left, right, f in self.pieces if left < x)

    def pdf(self, x):
        return next(density for _, right, density in self.pieces if x <= right)

    def mean(self):
        return sum((right**2 - left**2) * density / 2 for left, right, density in self.pieces)

    def var(self):
        squares = sum((right**3 - left**3) * density / 3 for left, right, density in self.pieces)
        return squares - self.mean() ** 2

    def entropy(self):
        return -sum(
            float((right - left) * f) * (math.log(f.numerator) - math.log(f.denominator))
            for left, right, f in self.pieces
            if f
        )

    def queries(self, answers):
        """Every query on the way through these answers, and the one after."""
        found = []
        for answer in answers:
            found.append(self.ask())
            self.tell(answer)
        return [*found, self.ask()]
