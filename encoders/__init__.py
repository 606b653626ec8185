"""The built-in encoders, one module or folder for each family."""
