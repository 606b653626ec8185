"""The states file: reading it, writing it, and resuming an extraction."""
