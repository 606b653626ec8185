"""The states file. Its layout is described in docs/formats.md."""

FORMAT = "probekit-states"
FORMAT_VERSION = 1
NO_HEAD = -1  # a missing text value is the empty string
