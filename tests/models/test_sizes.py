import keras
import pytest

from seqstudy.backends import load_class
from seqstudy.config.loading import load_settings
from seqstudy.config.registries import CELLS
from seqstudy.config.schema import ModelSettings
from seqstudy.models.character_rnn import CharacterRNN
from seqstudy.models.sizes import count_character_parameters, count_parameters

PAPER_SETTINGS = load_settings("paper")
PAPER_MODEL, PAPER_VOCABULARIES = PAPER_SETTINGS.resolved_model, PAPER_SETTINGS.text.vocabularies


def count_keras_parameters(settings, vocabulary_sizes):
    with keras.StatelessScope(initialize_variables=False):  # which allocates no weights
        model = load_class(settings.class_path)(*vocabulary_sizes, **settings.constructor_arguments)
    counts = {
        "source embedding": model.source_embedding.count_params(),
        "encoder": sum(layer.count_params() for layer in model.encoder),
        "target embedding": model.target_embedding.count_params(),
        "decoder": sum(layer.count_params() for layer in model.decoder),
    }
    if settings.attention:
        counts["encoder"] += sum(layer.count_params() for layer in model.backward_encoder)
        projections = model.attention_query, model.attention_output
        counts["attention"] = sum(layer.count_params() for layer in projections)
    total = model.count_params()
    return counts | {"softmax": total - sum(counts.values()), "total": total}


@pytest.mark.parametrize("count", [count_parameters, count_keras_parameters])
def test_paper_configuration_has_published_parameter_count(count):
    counts = count(PAPER_MODEL, PAPER_VOCABULARIES)
    assert counts["total"] == 384_112_000
    assert counts["encoder"] == counts["decoder"] == 32_016_000


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("attention", "units"), [(False, 7), (True, 6)])
def test_count_parameters_matches_keras_model(cell, tied, attention, units):
    settings = ModelSettings(layers=3, units=units, cell=cell, tied=tied, attention=attention)
    assert count_parameters(settings, (11, 13)) == count_keras_parameters(settings, (11, 13))


def test_count_character_parameters_matches_deep_keras_model():
    assert (
        count_character_parameters("lstm", 5, 7, 3) == CharacterRNN(5, 7, "lstm", 3).count_params()
    )


def test_paper_character_rnn_has_published_parameter_count():
    assert CharacterRNN(86, 500).count_params() == 336_586
    assert count_character_parameters("tanh", 86, 500) == 336_586
