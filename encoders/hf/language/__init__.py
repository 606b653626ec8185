"""A transformer with its language-model head, which scores text."""
