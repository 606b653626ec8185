"""Records become terminal text, HTML, LaTeX, CSV and figures. No statistic is computed here."""
