"""The figure that compares runs."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.panels import AxesArgument, get_panels, wrap_plot
from seqstudy.figures.style import compute_error_bars, get_color

LABELS = {
    "bleu": "Validation BLEU (95% interval)",
    "perplexity": "Validation perplexity (95% interval)",
}
MIN_LOG_SCALE_RATIO = 8  # a sweep over a wider range is usually geometric


@wrap_plot
def plot_comparison(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the BLEU and perplexity of each `run` against its `value`, or else its `setting`."""
    if table.value.notna().all():
        return _plot_by_value(table.sort_values("value", kind="stable"), ax)
    return _plot_by_setting(table, ax)


def _plot_by_value(table: pd.DataFrame, ax: AxesArgument) -> Figure:
    figure, panels = get_panels(ax, len(LABELS))
    values = table.value.unique()
    for axes, (column, label) in zip(panels, LABELS.items()):
        error_bars = compute_error_bars(table, column)
        axes.errorbar(table.value, table[column], error_bars, fmt="o-", color=get_color(0))
        if 0 < values.min() <= values.max() / MIN_LOG_SCALE_RATIO:
            axes.set_xscale("log")
        axes.set_xticks(values, [f"{value:,.10g}" for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlabel=table.setting.iloc[0].partition("=")[0], ylabel=label)
    return figure


def _plot_by_setting(table: pd.DataFrame, ax: AxesArgument) -> Figure:
    """Plot a row for each run, since settings are too long to label an x axis."""
    settings = table.setting.astype("string").fillna("")
    is_ambiguous = settings.duplicated(keep=False) | settings.eq("")
    names = settings.mask(is_ambiguous, table.run.astype(str) + "\n" + settings).str.strip()
    row_height = max(0.4, 0.004 * names.str.len().max())  # long settings wrap
    figure, panels = get_panels(ax, len(LABELS), 0.8 + row_height * len(table), sharey=True)
    for axes, (column, label) in zip(panels, LABELS.items()):
        error_bars, y = compute_error_bars(table, column), range(len(table))
        axes.errorbar(table[column], y, xerr=error_bars, fmt="o", color=get_color(0))
        set_category_ticks(axes.yaxis, names)
        axes.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
        axes.grid(axis="y")
    return figure
