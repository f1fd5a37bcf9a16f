"""Each figure's name, function and result table."""

from pathlib import Path

from seqstudy.figures import (
    characters,
    corpus,
    decoding,
    devices,
    diagram,
    long_sentences,
    rescoring,
    training,
    vectors,
)
from seqstudy.figures.panels import PlotFunction

FIGURES: dict[str, PlotFunction] = {
    plot.__name__.removeprefix("plot_"): plot
    for plot in [
        corpus.plot_lengths,
        corpus.plot_coverage,
        corpus.plot_batch_shapes,
        diagram.plot_architecture,
        devices.plot_placement,
        training.plot_curves,
        training.plot_depth,
        training.plot_batching,
        devices.plot_strategies,
        training.plot_plain_rnn,
        decoding.plot_table_1,
        decoding.plot_beam_grid,
        rescoring.plot_time_lags,
        rescoring.plot_weight_curve,
        rescoring.plot_table_2,
        rescoring.plot_list_sizes,
        long_sentences.plot_bleu_by_length,
        long_sentences.plot_bleu_by_rarity,
        long_sentences.plot_loss_by_position,
        long_sentences.plot_loss_by_length,
        vectors.plot_sentence_vectors,
        vectors.plot_voice_or_order,
        characters.plot_char_figure_2,
        characters.plot_char_figure_3,
        characters.plot_char_figure_4,
        characters.plot_char_fair,
        characters.plot_char_bytes,
        characters.plot_language_probe,
        characters.plot_language_pca,
        characters.plot_language_unit,
    ]
}
# For the figures that are not named after their table.
_TABLE_NAMES = {
    "char_figure_2": "char_table_4",
    "char_figure_3": "char_table_3",
    "char_figure_4": "char_table_3",
    "char_bytes": "char_fair",
}


def get_table_path(name: str, results_directory: str | Path) -> Path:
    """Return the CSV file behind the figure or table `name`."""
    return Path(results_directory, f"{_TABLE_NAMES.get(name, name)}.csv")
