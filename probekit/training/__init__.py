"""Training by gradient descent, with checkpoints. Nothing here knows what is being trained."""
