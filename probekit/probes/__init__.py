"""The probes: their estimators, the grid search, gradient descent, and the solver."""
