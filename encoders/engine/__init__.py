"""The batching behind the trainable encoders, kept apart from their equations."""
