"""Runs with a known root, and what they measure."""
