"""The pbaexact command."""
