"""``scan``: from the name of a model to a report, by a fixed suite."""
