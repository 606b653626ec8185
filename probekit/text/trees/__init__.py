"""Parse trees, and the transitions that build them. Nothing here recurses, so any depth works."""
