"""From text files and treebanks to annotated sentences."""
