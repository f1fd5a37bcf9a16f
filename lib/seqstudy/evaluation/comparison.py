"""Scoring a model on a user's test set, beside another system's output."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from seqstudy.data.corpus import HeldOutText
from seqstudy.evaluation.estimates import MIN_ITEMS
from seqstudy.evaluation.references import References
from seqstudy.evaluation.statistics import expand_estimates, summarize_scores
from seqstudy.inference.loading import load
from seqstudy.inference.translator import Translator
from seqstudy.utils.errors import StudyError, check_strings
from seqstudy.utils.logging import logger

SCORES = ["bleu", "sacrebleu", "chrf"]


def evaluate(
    model: Translator | str | Path,
    sources: Iterable[str],
    *references: Iterable[str],
    baseline: Iterable[str] | None = None,
    beam: int = 12,
    length_penalty: float = 0,
) -> pd.DataFrame:
    """Translate `sources`, and return BLEU, sacreBLEU and chrF with 95% intervals over sentences.

    Args:
        model: From `seqstudy.load`, or a path that it takes.
        sources: The sentences to translate.
        *references: One or more complete reference translations, each a separate argument.
        baseline: Another system's detokenised output. It adds a row for that system, and one for
            the paired difference, with the p-value of its BLEU.
        beam: The beam size.
        length_penalty: As in `Translator.translate`.
    """
    sources = list(check_strings(sources, "sources"))
    if not sources or not references:
        raise StudyError("Evaluation needs at least one source sentence and one reference.")
    lines = [_check_lines(text, "references", len(sources)) for text in references]
    baseline = None if baseline is None else _check_lines(baseline, "baseline", len(sources))
    if not any(line.strip() for line in lines[0]):
        raise StudyError("Every reference is blank.")
    model = model if isinstance(model, Translator) else load(model)
    tokenizer = model.target.tokenizer
    words = [tokenizer.tokenize(text) for text in lines]
    scorer = References(
        HeldOutText(sources, lines[0], [], words[0], lines[1:], words[1:]), tokenizer
    )
    lists = model.nbest(sources, 1, beam, length_penalty=length_penalty)
    systems = {"model": scorer.score_sentences([best.words for (best,) in lists])}
    if baseline:
        systems["baseline"] = scorer.score_sentences(tokenizer.tokenize(baseline), baseline)
    rows = pd.concat(systems, names=["system", "item"]).reset_index().assign(sample="test")
    table = summarize_scores(rows, "system")
    if baseline:
        difference = table.loc["model", SCORES] - table.loc["baseline", SCORES]
        row = {**difference, "p_value": difference.bleu.compute_p_value()}
        table = pd.concat([table, pd.DataFrame([row], ["model minus baseline"])])
    table = expand_estimates(table.rename_axis("system"))
    if len(sources) >= MIN_ITEMS:
        return table
    logger.info(f"Intervals and p-values need {MIN_ITEMS} sentences, and there are {len(sources)}.")
    return table.drop(columns=table.filter(regex="_low$|_high$|p_value").columns)


def _check_lines(lines: Iterable[str], parameter: str, source_count: int) -> list[str]:
    lines = [line.rstrip("\r\n").lstrip("\ufeff") for line in check_strings(lines, parameter)]
    if len(lines) != source_count:
        raise StudyError(f"There are {source_count:,} sources but {len(lines):,} in {parameter}.")
    return lines
