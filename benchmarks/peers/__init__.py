"""Comparisons with other libraries, and with what a user would write instead."""
