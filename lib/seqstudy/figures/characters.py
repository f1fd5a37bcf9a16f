"""Figures of the character study."""

import itertools

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from seqstudy.figures.fitting import set_category_ticks
from seqstudy.figures.labels import MIXED
from seqstudy.figures.panels import (
    AxesArgument,
    add_legend,
    get_panels,
    set_shared_ylabel,
    wrap_plot,
)
from seqstudy.figures.style import (
    GREY,
    PAGE_INCHES,
    assign_colors,
    compute_error_bars,
    get_color,
    plot_with_interval,
)

FAMILY_COLORS = {"Add-one": "C1", "Kneser-Ney": "C3", "tuned tanh": "C2", "tuned LSTM": "C0"}
CROSS_ENTROPY_LABEL = "Cross-entropy (nats per character)"


def _assign_language_colors(table: pd.DataFrame) -> dict[str, str]:
    """Return a colour for each language in `table`, with the mixed text first."""
    languages = sorted(table.language.unique(), key=lambda language: language != MIXED)
    return assign_colors(languages, {MIXED: GREY})


def _get_summary_language(table: pd.DataFrame) -> str:
    """Return the mixed text, or without it the first language."""
    return next(iter(_assign_language_colors(table)))


def _select_models(table: pd.DataFrame) -> pd.DataFrame:
    """Drop orders below 4 as the paper does, if order 4 exists, and add each model's `position`."""
    is_low_order = table.model.isin(["1-gram", "2-gram", "3-gram"]) & table.model.eq("4-gram").any()
    return table[~is_low_order].assign(position=lambda rows: pd.factorize(rows.model)[0])


def _plot_by_model(
    axes: Axes, rows: pd.DataFrame, column: str, color: str, label: str, style: str = ".-"
) -> None:
    """Plot `column` by model, with a separate line for each model family."""
    for n, (_, family) in enumerate(rows.groupby("family")):
        error_bars = compute_error_bars(family, column) if f"{column}_low" in family else None
        name = None if n else label
        size = matplotlib.rcParams["lines.markersize"] * (1 if style[0] == "." else 0.75)
        axes.errorbar(
            family.position, family[column], error_bars, fmt=style, c=color, label=name, ms=size
        )


def _set_model_ticks(panels: list[Axes], table: pd.DataFrame) -> None:
    models = table.drop_duplicates("model")
    for axes in panels:
        set_category_ticks(axes.xaxis, models.model)
        axes.set_xlim(-0.5, len(models) - 0.5)


def _add_series_names(table: pd.DataFrame) -> pd.DataFrame:
    """Add the column `series`: the family of an n-gram model, or the name of an RNN."""
    return table.assign(series=table.family.where(table.order.notna(), "tuned " + table.model))


def _assign_series_colors(table: pd.DataFrame) -> dict[str, str]:
    known = table[table.family.isin(FAMILY_COLORS)]
    return assign_colors(table.series, dict(zip(known.series, known.family.map(FAMILY_COLORS))))


@wrap_plot
def plot_char_figure_2(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot model size against n-gram order, as in the paper's Figure 2."""
    figure, (axes,) = get_panels(ax, height=2.9)
    ngrams = table.dropna(subset="order")
    axes.plot(ngrams.order, ngrams.log2_full_table, ":", color=GREY, label="every possible n-gram")
    axes.plot(ngrams.order, ngrams.paper_log2_bytes, "D--", color=GREY, label="the paper's tables")
    axes.plot(ngrams.order, ngrams.log2_bytes, "o-", color=get_color(0), label="our tables")
    rnns = table[table.order.isna()]
    names = ["our tables", *rnns.model]
    colors = assign_colors(names, dict(zip(names, ["C0", "C2", "C1"])))
    for rnn in rnns.itertuples():
        axes.axhline(rnn.log2_bytes, color=colors[rnn.model], label=f"our {rnn.model}")
    axes.set(xlabel="Order n", ylabel="Size (log2 bytes)", xticks=ngrams.order)
    add_legend([axes])
    return figure


@wrap_plot
def plot_char_figure_3(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot cross-entropy by model and language, beside the paper's Figure 3."""
    figure, (paper_axes, study_axes) = get_panels(ax, 2, height=3, sharey=True)
    table = _select_models(table)
    for language, color in _assign_language_colors(table).items():
        rows = table[table.language == language]
        _plot_by_model(paper_axes, rows, "paper_nats", color, "", "D--")
        _plot_by_model(study_axes, rows, "nats", color, language)
    _set_model_ticks([paper_axes, study_axes], table)
    paper_axes.set_title("The paper, on Wikipedia and EU law")
    study_axes.set_title("This study (95% intervals)")
    set_shared_ylabel([paper_axes, study_axes], CROSS_ENTROPY_LABEL)
    add_legend([paper_axes, study_axes])
    return figure


@wrap_plot
def plot_char_figure_4(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot cross-entropy, its standard deviation, and its difference between languages."""
    figure, (mean, deviation, differences) = get_panels(ax, 3, height=3.1)
    table = _select_models(table)
    title = _get_summary_language(table)
    summary = table[table.language == title]
    for axes, column in [(mean, "nats"), (deviation, "spread")]:
        _plot_by_model(axes, summary, f"paper_{column}", GREY, "the paper", "D--")
        _plot_by_model(axes, summary, column, matplotlib.rcParams["text.color"], "this study")
    for language, color in list(_assign_language_colors(table).items())[1:]:
        rows = table[table.language == language].set_index("model", drop=False)
        nats = ["nats", "paper_nats"]
        difference = summary.set_index("model")[nats].reindex(rows.index) - rows[nats]
        rows = rows.assign(difference=difference.nats, paper_difference=difference.paper_nats)
        label = f"{language}, the paper"
        _plot_by_model(differences, rows, "paper_difference", color, label, "D--")
        _plot_by_model(differences, rows, "difference", color, language)
    _set_model_ticks([mean, deviation, differences], table)
    differences.axhline(0, color=GREY, linewidth=matplotlib.rcParams["axes.linewidth"])
    mean.set(title=f"(a) {title} test text", ylabel=CROSS_ENTROPY_LABEL)
    deviation.set(title="(b) Spread", ylabel="Deviation over 100 items (nats)")
    differences.set(title=f"(c) {title} minus one language", ylabel="Difference (nats)")
    add_legend([mean, deviation, differences])
    return figure


@wrap_plot
def plot_char_fair(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot n-gram cross-entropy by order against the tuned RNNs, for each language."""
    is_mixed = table.language == MIXED
    table = _add_series_names(table if is_mixed.all() else table[~is_mixed])
    languages = table.groupby("language", sort=False)
    colors = _assign_series_colors(table)
    figure, panels = get_panels(ax, len(languages), height=2.8, sharey=True)
    for axes, (language, rows) in zip(panels, languages):
        for name, series in rows.groupby("series", sort=False):
            if series.order.notna().all():
                plot_with_interval(axes, series.order, series, "nats", colors[name], name)
            else:
                axes.axhline(series.nats.item(), color=colors[name], label=name)
        axes.set(title=language, xlabel="Order n", xticks=rows.order.dropna().unique())
    set_shared_ylabel(panels, "Test nats per character")
    add_legend(panels)
    return figure


@wrap_plot
def plot_char_bytes(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot cross-entropy on the mixed test set against model size in bytes."""
    figure, (axes,) = get_panels(ax, height=2.9)
    language = _get_summary_language(table)
    table = _add_series_names(table[table.language == language])
    colors = _assign_series_colors(table)
    for name, rows in table.groupby("series", sort=False):
        is_ngram = rows.order.notna().all()
        label, style = (f"{name}, n from {rows.order.min():.0f}", ".-") if is_ngram else (name, "s")
        error_bars = compute_error_bars(rows, "nats")
        axes.errorbar(rows.bytes, rows.nats, error_bars, fmt=style, c=colors[name], label=label)
    axes.set(xscale="log", xlabel="Model in memory", ylabel=f"{language} test cross-entropy (nats)")
    axes.xaxis.set(major_formatter=EngFormatter("B"), minor_formatter=NullFormatter())
    add_legend([axes])
    return figure


@wrap_plot
def plot_language_probe(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot the language probe's accuracy against characters read, for each model."""
    models = table.groupby("model", sort=False)
    figure, panels = get_panels(ax, len(models), height=2.6, sharey=True)
    colors = assign_colors(sorted(table.weights), {"trained": "C0", "untrained": "C1"})
    for axes, (model, rows) in zip(panels, models):
        for weights, series in rows.groupby("weights"):
            color = colors[weights]
            plot_with_interval(axes, series.characters_read, series, "percent", color, weights)
        axes.axhline(rows.chance_percent.iloc[0], linestyle="--", color=GREY, label="chance")
        axes.set(title=model, xlabel="Characters read")
    set_shared_ylabel(panels, "Language named (%)")
    add_legend(panels)
    return figure


@wrap_plot
def plot_language_pca(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot a PCA projection of each model's hidden states, coloured by language."""
    models = table.groupby("model", sort=False)
    colors = _assign_language_colors(table.sort_values("language"))
    markers = dict(zip(colors, itertools.cycle("o^sv")))
    figure, panels = get_panels(ax, len(models), height=2.6)
    size = 0.4 * matplotlib.rcParams["lines.markersize"]
    for axes, (model, rows) in zip(panels, models):
        for language, series in rows.groupby("language"):
            marker = markers[language]
            axes.plot(series.x, series.y, marker, color=colors[language], ms=size, label=language)
        axes.set(title=f"{model}, after 50 characters", xlabel="First component")
    set_shared_ylabel(panels, "Second component")
    add_legend(panels, markerscale=2)
    return figure


@wrap_plot
def plot_language_unit(table: pd.DataFrame, ax: AxesArgument = None) -> Figure:
    """Plot one unit's activation after each character, coloured by the text's language."""
    figure, (axes,) = get_panels(ax, height=2.3, width=PAGE_INCHES)
    colors = _assign_language_colors(table)
    for language, rows in table.groupby("language", sort=False):
        axes.bar(rows.position, rows.activation, 1, color=colors[language], label=language)
    is_space = table.character.fillna(" ").str.isspace()
    words = (
        table[~is_space].groupby(is_space.cumsum()).agg({"position": "mean", "character": "sum"})
    )
    axes.set_xticks(words.position, words.character)
    axes.set(title=f"{table.model.iloc[0]}, unit {table.unit.iloc[0]}", ylabel="Activation")
    axes.margins(x=0.01)
    add_legend([axes])
    return figure
