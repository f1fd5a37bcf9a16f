"""Word alignment and phrase extraction, by Thot."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from thot import alignment, translation

from seqstudy.smt.thot_output import write_thot_files
from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import write_text

TokenizedText = Sequence[Sequence[str]]

EM_ITERATIONS = 5
MAX_PHRASE_WORDS = 7
TRANSLATIONS_PER_PHRASE = 20
# Thot's fixed sub-models: the weight of phrase counts against lexical smoothing, and lengths.
_SETTINGS = {
    "lambda": "0.7 0.7",
    "srcsegmlentable": "Uniform",
    "trgcutstable": "0.999",
    "trgsegmlentable": "Geometric",
}
_ALIGNER_SUFFIXES = [
    *(".yml", ".hmm_alignd", ".hmm_lexnd", ".slmodel", ".svcb", ".tvcb"),
    *(".src_classes", ".src_class_names", ".trg_classes", ".trg_class_names"),
]
# Thot's copy of the training pairs: loading needs these files, but decoding never reads them.
_ALIGNER_CORPUS_SUFFIXES = ".src", ".trg", ".srctrgc"


def check_read_status(succeeded: bool, path: Path | str) -> None:
    """Raise `StudyError` unless Thot `succeeded` in reading `path`."""
    if not succeeded:
        raise StudyError(f"Thot could not read {path}.")


def write_translation_model(
    stem: Path, sources: TokenizedText, targets: TokenizedText
) -> list[np.ndarray]:
    """Align the pairs, extract phrases, and write Thot's files with names that start with `stem`.

    Returns:
        For each pair, the source and target position of its links, [links, 2].
    """
    direct = _train_aligner(f"{stem}_invswm", sources, targets)
    inverse = _train_aligner(f"{stem}_swm", targets, sources)
    aligner = alignment.SymmetrizedAligner(direct, inverse)
    aligner.heuristic = alignment.SymmetrizationHeuristic.GROW_DIAG_FINAL_AND
    matrices = [matrix.to_numpy() for _, matrix in aligner.get_best_alignments(sources, targets)]
    giza_path = Path(f"{stem}.giza")
    write_text(giza_path, "".join(map(_format_giza_pair, sources, targets, matrices)))
    limits = translation.PhraseExtractParameters()
    limits.max_target_phrase_length = MAX_PHRASE_WORDS
    phrases = translation.PhraseModel()
    check_read_status(phrases.build(str(giza_path), limits, pseudo_ml=False), giza_path)
    write_table = functools.partial(phrases.print_phrase_table, n=TRANSLATIONS_PER_PHRASE)
    write_thot_files(write_table, Path(f"{stem}.ttable"), [""])
    giza_path.unlink()
    for suffix, text in _SETTINGS.items():
        write_text(Path(f"{stem}.{suffix}"), text)
    return [np.argwhere(matrix) for matrix in matrices]


def _train_aligner(
    stem: str, sources: TokenizedText, targets: TokenizedText
) -> alignment.HmmAlignmentModel:
    """Train and write an HMM alignment model, initialised from IBM model 1."""
    ibm1 = alignment.Ibm1AlignmentModel()
    for source, target in zip(sources, targets):
        ibm1.add_sentence_pair(source, target)
    hmm = alignment.HmmAlignmentModel(_run_em(ibm1))
    hmm.hmm_p0, hmm.lexical_smoothing_factor, hmm.hmm_alignment_smoothing_factor = 0.1, 0.1, 0.3
    write_thot_files(_run_em(hmm).print, Path(stem), _ALIGNER_SUFFIXES)
    for suffix in _ALIGNER_CORPUS_SUFFIXES:
        write_text(Path(f"{stem}{suffix}"), "")
    return hmm


def _run_em(model: Any) -> Any:
    model.start_training()
    for _ in range(EM_ITERATIONS):
        model.train()
    model.end_training()
    return model


def _format_giza_pair(source: Sequence[str], target: Sequence[str], links: np.ndarray) -> str:
    """Format one pair as GIZA++ does: each target word with its aligned source positions."""
    columns = [~links.any(axis=1), *links.T]
    positions = (" ".join([*map(str, np.flatnonzero(column) + 1), "})"]) for column in columns)
    words = (f"{word} ({{ {indices}" for word, indices in zip(["NULL", *target], positions))
    return f"# 1\n{' '.join(source)}\n{' '.join(words)}\n"
