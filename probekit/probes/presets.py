"""Named grids, as arguments to ``LogisticProbeCV`` or its ``Fitter``."""

from typing import Any

FOLDS = 3
PRESETS: dict[str, dict[str, Any]] = {
    "standard": {
        "penalties": ("l2",),
        "Cs": None,
        "class_weights": (None,),
        "standardize": True,
        "penalize_intercept": False,
    },
    "broere2018": {
        "penalties": ("l1", "l2"),
        "Cs": (0.8, 1.0, 1.2, 2.0),
        "class_weights": (None, "balanced"),
        "standardize": False,
        "penalize_intercept": True,
    },
}
