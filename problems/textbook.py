"""The paper's section 2.1, word for word: the tests' reference and the benchmarks' baseline."""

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

    def tell(self, answer):
        """Takes the answer at the query that `ask` last gave."""
        likely, unlikely = 2 * (1 - self.noise), 2 * self.noise
        below, above = (likely, unlikely) if answer else (unlikely, likely)
        left, right, density = self.pieces[self.index]
        lower = [*self.pieces[: self.index], (left, self.query, density)]
        upper = [(self.query, right, density)] * (self.query < right) + self.pieces[
            self.index + 1 :
        ]
        self.pieces = [(a, b, f * below) for a, b, f in lower] + [
            (a, b, f * above) for a, b, f in upper
        ]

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
