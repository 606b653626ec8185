"""The defaults of arguments that several commands share."""

DEVICE = "auto"
DTYPE = "float32"  # of stored states
BATCH_SIZE = 128  # the most sentences that are encoded at once
