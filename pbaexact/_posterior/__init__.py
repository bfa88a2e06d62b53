"""The posterior on [0, 1]: the update rule and two fast ways to apply it."""
