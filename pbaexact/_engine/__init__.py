"""What all solvers share: ask and tell, the calling of oracles, and what counts as a success."""
