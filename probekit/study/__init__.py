"""A study file becomes cached steps, here or on Dask. docs/studies.md describes the file."""
