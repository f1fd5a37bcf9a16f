"""Training, tuning and running the phrase-based system."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seqstudy.data.readers.nbest import format_entry
from seqstudy.data.text_encoding import Tokenizer
from seqstudy.evaluation.bleu import compute_bleu, compute_bleu_statistics
from seqstudy.smt import decoder
from seqstudy.smt.language_model import write_language_model
from seqstudy.smt.phrase_table import write_translation_model
from seqstudy.smt.selection import tune_weights
from seqstudy.utils.files import write_atomically, write_text
from seqstudy.utils.logging import create_progress_bar, logger

TokenizedText = Sequence[Sequence[str]]

# Word penalty, language model, target phrase length, distortion, source phrase length, both phrase
# probabilities, and sentence length.
INITIAL_WEIGHTS = np.array([1.0, 1, 1, 1, 1, 1, 1, 0])
ALIGNMENT_SAMPLE_SIZE = 5000


def train(
    directory: Path,
    sources: TokenizedText,
    targets: TokenizedText,
    validation_targets: TokenizedText,
) -> None:
    """Write the language model, the translation model and sampled alignments to `directory`."""
    logger.info(f"Phrase-based system: aligning {len(sources):,} pairs")
    sources, targets, validation_targets = (
        list(map(decoder.escape_tokens, side)) for side in (sources, targets, validation_targets)
    )
    write_language_model(directory / "ngrams", targets, validation_targets)
    pairs = [pair for pair in zip(sources, targets) if max(map(len, pair)) <= decoder.MAX_WORDS]
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    links = write_translation_model(directory / "phrases", sources, targets)
    rows = np.random.default_rng(0).permutation(len(pairs))[:ALIGNMENT_SAMPLE_SIZE]
    alignments = [{"words": len(sources[row]), "links": links[row].tolist()} for row in rows]
    write_text(directory / "alignments.json", json.dumps(alignments))


def tune(
    directory: Path, sources: TokenizedText, references: TokenizedText, round_count: int
) -> np.ndarray:
    """Alternate between decoding and fitting the weights to all derivations so far.

    Returns:
        [features], the weights of the round with the highest BLEU.
    """
    pairs = [pair for pair in zip(sources, references) if 0 < len(pair[0]) <= decoder.MAX_WORDS]
    sources, references = [source for source, _ in pairs], [reference for _, reference in pairs]
    # For each sentence, the BLEU statistics of its derivations by their feature scores.
    pools: list[dict[tuple[float, ...], np.ndarray]] = [{} for _ in pairs]
    weights, history = INITIAL_WEIGHTS, []
    for round_number in range(1, round_count + 1):
        lists = decoder.decode_all(directory, weights, sources, decoder.find_derivations)
        best_statistics = []
        for derivations, pool, reference in zip(lists, pools, references, strict=True):
            if derivations:
                statistics = compute_bleu_statistics([words for words, _ in derivations], reference)
                pool.update(zip((tuple(features) for _, features in derivations), statistics))
                best_statistics.append(statistics[0])
        bleu = compute_bleu(np.sum(best_statistics, axis=0))
        logger.info(f"Phrase-based system: tuning round {round_number}, validation BLEU {bleu:.2f}")
        history.append((bleu, weights))
        if round_number < round_count:
            pooled_features = [np.array(list(pool)) for pool in pools if pool]
            pooled_statistics = [np.array(list(pool.values())) for pool in pools if pool]
            weights = tune_weights(pooled_features, pooled_statistics, weights)
    return max(history, key=lambda result: result[0])[1]


def write_lists(
    path: Path,
    directory: Path,
    weights: np.ndarray,
    sources: TokenizedText,
    nbest: int,
    tokenizer: Tokenizer,
) -> None:
    """Decode `sources` into a Moses n-best file.

    Args:
        path: The file to write.
        directory: The trained system.
        weights: [features]. Total scores are divided by their L1 norm, as in Moses.
        sources: The sentences to translate.
        nbest: The maximum number of distinct hypotheses of each sentence.
        tokenizer: The target tokenizer, which escapes the hypotheses.
    """
    norm, escape = np.abs(weights).sum(), tokenizer.escape
    decode = functools.partial(decoder.find_translations, nbest=nbest)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="\n") as file,
        create_progress_bar("Phrase-based lists", len(sources), "sentence") as progress,
    ):
        lists = decoder.decode_all(directory, weights, sources, decode)
        for index, translations in enumerate(lists):
            for words, score in translations:
                entry = format_entry(index, escape(words), f"Thot0= {score:.4f}", score / norm)
                print(entry, file=file)
            progress.update()
