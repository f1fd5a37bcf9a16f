import pytest
import yaml

from seqstudy.config.loading import BUILT_IN_PROFILES, load_settings
from seqstudy.utils.errors import StudyError


def test_one_language_is_updated_and_two_replace_all():
    with pytest.raises(StudyError, match=r"es\.format: Field required"):
        load_settings("quick", "characters.languages.es.files=leyes")
    updated = load_settings("quick", ["characters.languages.es={files: leyes, format: lines}"])
    assert [text.title for text in updated.characters.languages.values()] == [
        "Wikipedia",
        "own text",
    ]
    both = {
        "characters.languages": {code: {"format": "lines", "files": code} for code in ("de", "fi")}
    }
    assert list(load_settings("quick", both).characters.languages) == ["de", "fi"]


@pytest.mark.parametrize("profile", BUILT_IN_PROFILES)
def test_paper_recipe_resets_hyperparameters_in_every_profile(profile):
    settings = load_settings(profile, "training.recipe=paper")
    training = settings.training
    assert (training.learning_rate, training.dropout, training.weight_decay) == (0.7, 0, 0)
    assert not settings.resolved_model.tied


def test_profile_with_new_training_files_inherits_no_test_set(tmp_path):
    profile = tmp_path / "custom.yaml"
    profile.write_text("extends: quick\ncorpus:\n  train: {source: a.en, target: a.fr}\n")
    settings = load_settings(profile)
    assert settings.corpus.train[0].source == tmp_path / "a.en"
    assert (settings.corpus.test, settings.corpus.title) == ((), "Own corpus")
    assert settings.model == load_settings("quick").model


def test_override_of_one_input_option_keeps_the_others(tmp_path):
    languages = {code: {"format": "lines", "files": code} for code in ("de", "fi", "sv")}
    corpus = {"train": {"table": "a.tsv", "columns": [2, 1]}, "test": "b.tsv", "max_pairs": 9}
    tree = {"extends": "quick", "corpus": corpus, "characters": {"languages": languages}}
    (path := tmp_path / "custom.yaml").write_text(yaml.safe_dump(tree))
    changes = "corpus.train.table=big.tsv corpus.test.header=true"
    changes += " characters.languages.de.encoding=latin-1 characters.languages.fi.files=new"
    settings = load_settings(path, changes)
    ((train,), (test,)) = settings.corpus.train, settings.corpus.test
    assert (train.table.name, train.columns, settings.corpus.max_pairs) == (
        "big.tsv",
        ("2", "1"),
        9,
    )
    assert (test.table.name, test.header) == ("b.tsv", True)
    assert list(settings.characters.languages) == ["de", "fi", "sv"]


@pytest.mark.parametrize("key", ["training.recipe", "attention_group.training.recipe"])
def test_new_recipe_resets_hyperparameters_of_attention_group(key):
    training = load_settings("laptop", {key: "paper"}).attention_group.training
    assert (training.recipe, training.learning_rate, training.weight_decay) == ("paper", 0.7, 0)
