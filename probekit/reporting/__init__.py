"""Several encoders side by side: tables, figures and one page."""
