"""Tasks whose answers depend on each other, as the arcs of a dependency tree do."""
