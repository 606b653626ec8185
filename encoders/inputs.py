from probekit.encoders.preprocessor import Preprocessor as Inputs  # OLD


def fold_case(v):
    return v.lowercased()
