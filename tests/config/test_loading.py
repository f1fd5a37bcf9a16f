import json
import shlex

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from seqstudy.config.loading import BUILT_IN_PROFILES, load_settings
from seqstudy.utils.errors import StudyError


@pytest.mark.parametrize("name", BUILT_IN_PROFILES)
def test_built_in_profile_loads(name):
    assert load_settings(name).corpus.title != "Own corpus"


def test_overrides_are_parsed_by_setting_type():
    settings = load_settings(
        "laptop", "model.reverse=false training.learning_rate=1e-3 text.target_language=no"
    )
    assert settings.model.reverse is False
    assert settings.training.learning_rate == 0.001
    assert settings.text.target_language == "no"


@pytest.mark.parametrize(
    ("profile", "override", "message"),
    [
        ("demo", "search.beam_sise=12", "no setting search.beam_sise. Did you mean search.beam"),
        ("demo", "modle.layers=2", "Did you mean model"),
        ("demo", "model.layers=0", "model.layers: Input should be greater than 0"),
        ("demo", "model.attention=true model.units=7", "model: .* must be even, not 7"),
        (
            "paper",
            "experiments.attention_seeds=1 attention_group.model.tied=true",
            "needs attention_group.model.tied=false",
        ),
        ("demo", "attention_group.model.unit=8", "Did you mean attention_group.model.units"),
        ("laptop", "attention_group=3", "attention_group: Input should be"),
        ("demo", "training.recipe=adam", "'paper' or 'tuned'"),
        ("demo", "model.layers", "KEY=VALUE"),
        ("demo", "text.target_language=de", "only the languages"),
        ("quick", "text.target_language=French", "lower-case code such as fr"),
        ("quik", "", "Did you mean quick"),
    ],
)
def test_invalid_profile_name_or_override_is_reported(profile, override, message):
    with pytest.raises(StudyError, match=message):
        load_settings(profile, override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: custom.yaml", "extends itself"),
        ("model: [", "not valid YAML"),
        ("seed: !!python/name:os.getcwd", "not valid YAML"),
        ("", "key: value"),
        ("model: {layers: 1}\nmodel: {units: 8}", "model is repeated"),
        ("corpus: wmt15", "Did you mean wmt14"),
    ],
)
def test_malformed_profile_is_rejected(tmp_path, text, message):
    (tmp_path / "custom.yaml").write_text(text)
    with pytest.raises(StudyError, match=message):
        load_settings(tmp_path / "custom.yaml")


@given(st.text("ab é:#,'\"{[-=*&", min_size=1), st.booleans(), st.floats(1e-9, 1e3))
def test_profile_values_equal_override_values(tmp_path_factory, title, flag, rate):
    values = {"corpus.title": title, "model.reverse": flag, "training.learning_rate": rate}
    tree = {key.split(".")[0]: {key.split(".")[1]: value} for key, value in values.items()}
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(yaml.safe_dump({"extends": "demo"} | tree))
    texts = [f"{key}={json.dumps(value)}" for key, value in values.items()]
    expected = load_settings("demo", values)
    assert load_settings(path) == load_settings("demo", shlex.join(texts)) == expected
