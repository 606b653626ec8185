from probekit.states.file import FORMAT, FORMAT_VERSION, NO_HEAD  # OLD
