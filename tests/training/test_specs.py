import pytest

from seqstudy.config.schema import TrainingSettings
from seqstudy.training.specs import CharacterSpec, TranslationSpec
from support import load_tiny_settings

TRAINING_MODULES = {
    "models.layers",
    "backends.jax.kernels",
    "backends.jax.train_step",
    "backends.tensorflow.kernels",
    "backends.tensorflow.packed_rnn",
    "backends.tensorflow.softmax",
    "backends.tensorflow.train_step",
    "training.recipes",
    "training.trainer",
}
UNRELATED_PREFIXES = (
    *("backends.decoding", "backends.jax.decoding", "backends.tensorflow.decoding"),
    *("inference", "data.readers", "data.download"),
    *("evaluation", "smt", "figures", "study", "experiments"),
)
TRANSLATION_SPEC = TranslationSpec.from_settings(load_tiny_settings(), "digest")
CHARACTER_SPEC = CharacterSpec(
    training_data="digest", seed=1, alphabet="ab", cell="tanh", units=4, training=TrainingSettings()
)


@pytest.mark.parametrize(
    ("spec", "own_modules", "other_model"),
    [
        (TRANSLATION_SPEC, {"models.seq2seq", "data.batching"}, "models.character_rnn"),
        (CHARACTER_SPEC, {"models.character_rnn", "data.characters.windows"}, "models.seq2seq"),
    ],
    ids=["translation", "character"],
)
def test_model_code_digests_cover_training_code_only(spec, own_modules, other_model):
    modules = {name.removeprefix("seqstudy.") for name in spec.compute_code_digests()}
    assert modules >= TRAINING_MODULES | own_modules
    assert [name for name in modules if name.startswith((*UNRELATED_PREFIXES, other_model))] == []
