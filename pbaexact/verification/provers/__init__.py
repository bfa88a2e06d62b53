"""What counts as evidence, and the provers that supply it."""
