"""The study's rcParams, and the colours and intervals that all figures share."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.rcsetup import cycler

# From the palette of Okabe and Ito, which colour-blind readers can tell apart.
PALETTE = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#000000"
GREY, LIGHT_GREY = "#666666", "#DDDDDD"  # for reference values, whatever the colour cycle
ORDER_COLORS = {"reversed": "C0", "forward": "C1"}
SIDE_COLORS = {"source": "C0", "target": "C1"}

COLUMN_INCHES, PAGE_INCHES = 3.4, 6.8

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.titlesize": "small",
    "font.size": 8,
    "grid.linewidth": 0.3,
    "legend.columnspacing": 1,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 250,
}


def get_style_defaults() -> dict[Any, Any]:
    """Return the entries of `STYLE` that neither matplotlibrc nor the running program has set."""
    # The file may set a key to matplotlib's default value, which rcParams cannot reveal.
    path = matplotlib.matplotlib_fname()
    configured = matplotlib.rc_params_from_file(path, use_default_template=False)
    return {
        key: value
        for key, value in STYLE.items()
        if key not in configured and matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key]
    }


def get_color(index: int) -> str:
    """Return a colour of the current cycle. matplotlib would resolve "C0" only when it draws."""
    return to_hex(f"C{index}")


def assign_colors(
    names: Iterable[Hashable], preferred: Mapping[Any, str] | None = None
) -> dict[Any, str]:
    """Return a distinct colour for each distinct name.

    Args:
        names: The series of a figure, in order. Repeats are ignored.
        preferred: Colours by name, such as "C0". The first name to prefer a colour gets it, and
            all other names get unused colours of `axes.prop_cycle`, and then of a colour map.
    """
    names = list(dict.fromkeys(names))
    colors: dict[Hashable, str] = {}
    for name in names:
        if preferred and name in preferred and to_hex(preferred[name]) not in colors.values():
            colors[name] = to_hex(preferred[name])
    palette = dict.fromkeys(map(get_color, range(len(matplotlib.rcParams["axes.prop_cycle"]))))
    extra_count = max(len(names) - len(palette), 0)
    extras = [to_hex(matplotlib.colormaps["turbo"](n / extra_count)) for n in range(extra_count)]
    unused = (color for color in [*palette, *extras] if color not in colors.values())
    return {name: colors.get(name) or next(unused) for name in names}


def sort_by_number(labels: Iterable[str]) -> list[str]:
    """Return the distinct `labels` ordered by their first integer. Those without one come last."""

    def parse_number(label: str) -> float:
        match = re.search(r"\d[\d,]*", str(label))
        return int(match[0].replace(",", "")) if match else float("inf")

    return sorted(dict.fromkeys(labels), key=parse_number)


def compute_error_bars(table: pd.DataFrame, column: str) -> list[pd.Series]:
    """Return the distances from `column` to its `_low` and `_high` columns, for `errorbar`."""
    value = table[column]
    return [(value - table[f"{column}_low"]).clip(0), (table[f"{column}_high"] - value).clip(0)]


def plot_with_interval(
    axes: Axes, x: pd.Series, table: pd.DataFrame, column: str, color: str, label: str
) -> None:
    """Plot `column` against `x`, and shade its 95% interval."""
    axes.plot(x, table[column], ".-", color=color, label=label)
    axes.fill_between(
        x, table[f"{column}_low"], table[f"{column}_high"], color=color, alpha=0.2, linewidth=0
    )
