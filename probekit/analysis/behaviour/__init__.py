"""Scoring minimal pairs: by a language model, or by a probe on sentence vectors."""
