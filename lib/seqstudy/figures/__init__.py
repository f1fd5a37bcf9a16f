"""Figures and formatted tables from result tables. Imports no TensorFlow."""

from seqstudy.figures.characters import (
    plot_char_bytes,
    plot_char_fair,
    plot_char_figure_2,
    plot_char_figure_3,
    plot_char_figure_4,
    plot_language_pca,
    plot_language_probe,
    plot_language_unit,
)
from seqstudy.figures.comparison import plot_comparison
from seqstudy.figures.corpus import plot_batch_shapes, plot_coverage, plot_lengths
from seqstudy.figures.decoding import plot_beam_grid, plot_table_1
from seqstudy.figures.devices import plot_placement, plot_strategies
from seqstudy.figures.diagram import plot_architecture
from seqstudy.figures.export import export_tables, save_all_figures, save_figure, show
from seqstudy.figures.long_sentences import (
    plot_bleu_by_length,
    plot_bleu_by_rarity,
    plot_loss_by_length,
    plot_loss_by_position,
)
from seqstudy.figures.registry import FIGURES, get_table_path
from seqstudy.figures.rescoring import (
    plot_list_sizes,
    plot_table_2,
    plot_time_lags,
    plot_weight_curve,
)
from seqstudy.figures.style import STYLE
from seqstudy.figures.traces import plot_attention, plot_beam_tree, plot_states
from seqstudy.figures.training import plot_batching, plot_curves, plot_depth, plot_plain_rnn
from seqstudy.figures.vectors import plot_sentence_vectors, plot_voice_or_order

__all__ = [
    "FIGURES",
    "STYLE",
    "export_tables",
    "get_table_path",
    "plot_architecture",
    "plot_attention",
    "plot_batch_shapes",
    "plot_batching",
    "plot_beam_grid",
    "plot_beam_tree",
    "plot_bleu_by_length",
    "plot_bleu_by_rarity",
    "plot_char_bytes",
    "plot_char_fair",
    "plot_char_figure_2",
    "plot_char_figure_3",
    "plot_char_figure_4",
    "plot_comparison",
    "plot_coverage",
    "plot_curves",
    "plot_depth",
    "plot_language_pca",
    "plot_language_probe",
    "plot_language_unit",
    "plot_lengths",
    "plot_list_sizes",
    "plot_loss_by_length",
    "plot_loss_by_position",
    "plot_placement",
    "plot_plain_rnn",
    "plot_sentence_vectors",
    "plot_states",
    "plot_strategies",
    "plot_table_1",
    "plot_table_2",
    "plot_time_lags",
    "plot_voice_or_order",
    "plot_weight_curve",
    "save_all_figures",
    "save_figure",
    "show",
]
