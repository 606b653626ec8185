"""Editing a feature inside a running model, and measuring what that changes."""
