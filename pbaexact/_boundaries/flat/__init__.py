"""`fit_hyperplane`: one line over each anchor, and least squares."""
