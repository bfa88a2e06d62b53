"""`pbaexact git`: the search of a repository's history."""
