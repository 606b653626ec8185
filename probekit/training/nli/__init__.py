"""Training and scoring models for natural language inference."""
