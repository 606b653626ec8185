"""The built-in tasks, one module for each question asked of an encoder."""
