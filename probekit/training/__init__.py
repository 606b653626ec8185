"""The training loop with its checkpoints, and what it trains: NLI models and skip-thoughts."""
