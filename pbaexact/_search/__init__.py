"""The paper's algorithm, a step at a time, on any range."""
