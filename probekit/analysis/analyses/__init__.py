"""The analyses that ``probe`` runs after its probes, if it is asked to.

Each is named by its path, and not imported, so that ``--help`` can list them without torch.
"""

_HERE = "probekit.analysis.analyses"

# By the name that asks for each, in the order in which they run.
ANALYSES = {
    "selectivity": f"{_HERE}.selectivity:Selectivity",
    "description-length": f"{_HERE}.codes:Codes",
    "conditional": f"{_HERE}.conditional:Conditional",
    "learning-curve": f"{_HERE}.codes:Codes",
    "mlp": f"{_HERE}.mlp:MLP",
    "top-k": f"{_HERE}.ranking:Ranking",
    "erase": f"{_HERE}.erasure:Erasure",
}

# Two analyses have an argument of their own. All others are asked for through ``controls``.
CONTROLS = tuple(name for name in ANALYSES if name not in ("top-k", "erase"))
