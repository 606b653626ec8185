"""States to and from other tools: the HDF5 layout of NeuroX, ELMo and structural-probes; arrays."""
