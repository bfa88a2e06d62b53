"""The claims of the paper, one module for each of its parts."""
