"""The statistics that the solvers share."""
