"""Results, and their tables, figures and files. The formats are described in docs/formats.md."""

FORMAT_VERSION = 1
LOOKUP = "most-frequent-tag"  # the name of the baseline that needs no encoder
CONTROLS = ("selectivity", "description-length", "conditional", "learning-curve", "mlp")
AMBIGUITIES = ("ambiguous", "unambiguous", "unseen")  # a form has 2+, 1 or 0 training tags
MIN_SUPPORT = 100  # on a large test set, tables and figures hide tags with fewer examples
FEW_ERRORS = 20  # a reduction from fewer baseline errors is greyed out
NEARLY_ALL = 0.8  # of a layer's variance; a note says so if a few rows or dimensions hold as much
