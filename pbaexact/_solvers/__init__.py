"""Functions that call an oracle until they have an answer."""
