"""Calls, errors, coverage and wrong successes on seeded problems. None depends on the clock."""
