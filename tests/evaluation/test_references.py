import numpy as np
import pandas as pd
import pytest
import sacrebleu

from seqstudy import NGramModel, Study
from seqstudy.config.loading import load_settings
from seqstudy.evaluation import metrics
from seqstudy.evaluation.bleu import compute_bleu
from seqstudy.evaluation.statistics import (
    estimate_bleu,
    estimate_chrf,
    estimate_length_ratio,
    estimate_sacrebleu,
)
from seqstudy.utils.errors import StudyError
from support import compute_tokenized_bleu, write_file_pair

FIRST = ["le chat dort sur le lit", "un chien court dans le parc vert"]
SECOND = ["le chat sommeille sur le lit rouge", "un chien file à travers le parc"]
OUTPUT = ["le chat sommeille sur le lit", "un chien court à travers le parc"]


def test_two_reference_files_give_sacrebleus_scores_against_both(tmp_path):
    sources = "a cat\na dog\n"
    first, second = (
        write_file_pair(tmp_path, sources, "\n".join(lines), name)
        for lines, name in [(FIRST, "first"), (SECOND, "second")]
    )
    test = {"source": first["source"], "target": [first["target"], second["target"]]}
    study = Study("demo", tmp_path, {"corpus": {"train": first, "valid": first, "test": test}})
    references, words = study.get_references(), study.corpus.target_tokenizer.tokenize(OUTPUT)
    rows = references.score_sentences(words).assign(system="a", sample="test", item=[0, 1])
    expected = sacrebleu.corpus_bleu(OUTPUT, [FIRST, SECOND])
    assert expected.score > sacrebleu.corpus_bleu(OUTPUT, [FIRST]).score + 20
    scores = [estimate_bleu(rows).value, estimate_sacrebleu(rows).value]
    assert scores == pytest.approx([expected.score] * 2)
    assert estimate_chrf(rows).value == sacrebleu.corpus_chrf(OUTPUT, [FIRST, SECOND]).score
    assert estimate_length_ratio(rows).value == expected.ratio
    assert rows.sacrebleu_signature[0].startswith("nrefs:2")
    statistics = [references.compute_statistics(row, words[row : row + 1])[0] for row in (0, 1)]
    assert compute_bleu(np.sum(statistics, axis=0)) == pytest.approx(expected.score)


def test_training_set_refuses_several_targets():
    with pytest.raises(StudyError, match="one target file"):
        load_settings("demo", {"corpus.train": {"source": "a", "target": ["b", "c"]}})


def test_strings_are_refused_where_token_lists_are_expected():
    with pytest.raises(TypeError, match=r"hypotheses\[0\] must be a list of tokens"):
        compute_tokenized_bleu(OUTPUT, [line.split() for line in FIRST])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (pd.DataFrame({"english": ["a"]}), "single column of strings, not a DataFrame"),
        (["a", None], r"\[1\] must be a string, not None"),
        (pd.Series(["a", np.nan]), r"\[1\] must be a string, not nan"),
    ],
)
def test_non_strings_are_refused_by_parameter_and_row(translator, lines, message):
    calls = {
        "sentences": translator.translate,
        "targets": lambda targets: translator.score(["a", "b"], targets),
        "lines": NGramModel(2).fit,
        "hypotheses": lambda hypotheses: metrics.compute_statistics(
            sacrebleu.CHRF(), hypotheses, [FIRST]
        ),
    }
    for parameter, call in calls.items():
        with pytest.raises(TypeError, match=f"{parameter}.*{message}"):
            call(lines)
