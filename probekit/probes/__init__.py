"""Linear probes: the estimator, its grid search, and the solvers behind it."""
