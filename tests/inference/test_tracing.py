import numpy as np
import pytest

from seqstudy.config.schema import TextSettings
from seqstudy.data.vocabulary import Vocabulary
from seqstudy.inference.translator import Translator
from seqstudy.models.attention import AttentionSeq2Seq
from seqstudy.utils.errors import StudyError
from support import build_random_model

VOCABULARY = Vocabulary(tuple("abcdef"))


def build_translator(*models):
    return Translator(models, TextSettings(), [VOCABULARY] * 2)


@pytest.mark.parametrize("cell", ["lstm", "gru", "tanh"])
def test_traced_states_end_in_the_sentence_vector(cell):
    translator = build_translator(build_random_model(cell=cell))
    states, attention = translator.trace_states("a b c", "d e")
    tokens = states[states.unit == 0].groupby("layer").token.agg(list)
    end = tokens.encoder_1[-1]
    assert (tokens.encoder_2, tokens.decoder_2) == (["c", "b", "a", end], [end, "d", "e"])
    final = states[states.layer.str.startswith("encoder") & (states.step == 4)]
    parts = [rows.filter(["h", "c"]).to_numpy().T.ravel() for _, rows in final.groupby("layer")]
    assert np.concatenate(parts) == pytest.approx(translator.encode(["a b c"])[0], abs=1e-5)
    assert attention is None


def test_attention_is_labelled_by_tokens_and_both_directions_are_traced():
    translator = build_translator(build_random_model(model_class=AttentionSeq2Seq, reverse=False))
    states, attention = translator.trace_states("a b c", "d e")
    assert (list(attention.index[:-1]), list(attention.columns[:-1])) == (list("de"), list("abc"))
    assert attention.sum(axis=1).tolist() == pytest.approx([1] * 3)
    backward = states.query("layer == 'backward_encoder_2' and unit == 0")
    assert backward.token.tolist()[1:] == list("cba")


def test_token_scores_sum_to_sentence_score_and_match_those_of_alternatives():
    translator = build_translator(build_random_model(), build_random_model(seed=1))
    table = translator.score_tokens("a b", "c d", alternatives=9)
    assert table.log_prob.sum() == pytest.approx(translator.score(["a b"], ["c d"])[0])
    alternatives = table.alternatives[1]
    assert "d" not in alternatives
    assert list(alternatives.values()) == sorted(alternatives.values(), reverse=True)
    expected = translator.score_tokens("a b", "c e").log_prob[1]
    assert alternatives["e"] == pytest.approx(expected, abs=0.006)
    with pytest.raises(StudyError, match="one model"):
        translator.trace_states("a")


def test_traced_beam_is_a_tree_that_contains_the_translation():
    translator = build_translator(build_random_model())
    table = translator.trace_beam("a b c", beam=3)
    assert set(table.prefix) <= {"", *(table.prefix + " " + table.token).str.strip()}
    assert table.groupby("step").size().max() == 3
    best = table[table.is_finished].nlargest(1, "log_prob")
    assert best.prefix.item() == translator.translate(["a b c"], beam=3)[0]
