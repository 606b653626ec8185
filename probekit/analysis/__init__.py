"""What is asked of the states: the task protocol, features, splits, and each analysis."""
