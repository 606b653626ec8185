"""Many binary logistic regressions over one matrix, solved together."""
