"""``run``: a whole study from one file. The file is described in docs/studies.md."""
