"""Colours that colour-blind readers can tell apart, after Okabe and Ito (2008)."""

from matplotlib.colors import LinearSegmentedColormap, to_hex

SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vP"  # with the colours, 42 different pairs
GAIN = SERIES[0]
LOSS = SERIES[1]
WEAK = "#aaaaaa"
LIMIT = 100  # a reduction has no lower bound, and one extreme tag must not wash out the rest
DIVERGING = LinearSegmentedColormap.from_list(
    "reduction", ["#8c3a00", "#e8a060", "#f7f7f7", "#74b0d6", "#004a7c"]
)


def shade(reduction: float) -> tuple[str, str]:
    """Return the colours of a cell and of its text."""
    share = max(reduction, -LIMIT) / LIMIT
    return to_hex(DIVERGING(0.5 + share / 2)), "white" if abs(share) > 0.72 else "black"


def series(number: int) -> dict[str, str]:
    return {"color": SERIES[number % len(SERIES)], "marker": MARKERS[number % len(MARKERS)]}
