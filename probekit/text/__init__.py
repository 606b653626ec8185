"""From text files and treebanks to annotated sentences: readers, trees and spaCy."""
