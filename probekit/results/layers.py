"""The order in which tables list an encoder's layers, their parts and its modules."""

from collections.abc import Iterable

from probekit.models.sites import PARTS, parse_site


def in_layer_order(feature_sets: Iterable[str]) -> list[str]:
    """Put the numbered layers first, each followed by its parts, and the paths of modules last.

    The numbers in a path count as numbers. All other names keep their order, between the two.
    """
    return sorted(feature_sets, key=_place)


def in_run_order(feature_sets: Iterable[str]) -> list[str]:
    """Keep the order in which they were probed, unless parts or modules are among them.

    Then the layers, the parts and the modules are sorted, after the baselines and any other names.
    """
    names = list(feature_sets)
    if not any("." in name for name in names):
        return names
    layers = [name for name in names if parse_site(name) or "." in name]
    return [*(name for name in names if name not in layers), *in_layer_order(layers)]


def _place(name: str) -> tuple[int, list[tuple[int, str]]]:
    if site := parse_site(name):
        return 0, [(site.layer, ""), ([None, *PARTS].index(site.part), "")]
    if "." not in name or "+" in name:
        return 1, []
    steps = name.split(".")
    return 2, [(int(step), "") if step.isdecimal() else (-1, step) for step in steps]
