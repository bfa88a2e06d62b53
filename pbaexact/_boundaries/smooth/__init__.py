"""`fit_boundary`: lines on a grid that is refined as far as the answers call for."""
