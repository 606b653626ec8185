"""The typed records of a probing run, their folder, their statistics and their caveats."""
