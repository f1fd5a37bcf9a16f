import pytest

from seqstudy.config.loading import load_settings
from seqstudy.models.sizes import count_parameters
from seqstudy.study.model_configs import build_character_configs, build_translation_configs
from seqstudy.utils.errors import StudyError


def test_laptop_profile_has_expected_model_configs():
    groups = build_translation_configs(load_settings("laptop"), (3000, 3000))
    assert [len(group) for group in groups.values()] == [5, 3, 3, 3, 12, 3, 3, 3, 3]
    paper_configs = groups["paper-forward"].values()
    assert {(config.model.layers, config.model.units) for config in paper_configs} == {(2, 256)}
    assert groups["forward"]["forward-1"].model.units == 384
    rates = [groups[name][f"{name}-1"].training.learning_rate for name in ("reversed", "depth")]
    assert rates == [0.004, 0.006]
    assert len({config.seed for config in groups["reversed"].values()}) == 5
    for name in ("paper-reversed", "paper-forward"):
        for config in groups[name].values():
            assert (config.training.learning_rate, config.training.dropout) == (0.7, 0)
            assert (config.model.tied, config.model.reverse) == (False, name == "paper-reversed")
    wide_count, deep_count = (
        count_parameters(config.resolved_model, (3000, 3000))["total"]
        for config in (groups["wide"]["wide-1"], groups["depth"]["depth-4"])
    )
    assert wide_count == pytest.approx(deep_count, rel=0.005)


def test_lstm_settings_default_to_shared_ones_and_leave_tanh_rnn_unchanged():
    overrides = (
        "characters.lstm_layers=3 characters.lstm_epochs=7 characters.lstm_learning_rate=0.5"
    )
    default, changed = (
        build_character_configs(load_settings("demo", changes).characters)
        for changes in ("", overrides)
    )
    assert default["char-lstm"].training == default["char-tanh"].training
    assert changed["char-tanh"] == default["char-tanh"]
    lstm = changed["char-lstm"]
    assert (lstm.layers, lstm.training.epochs, lstm.training.learning_rate) == (3, 7, 0.5)


def build_groups(overrides):
    return build_translation_configs(load_settings("demo", overrides), (200, 200))


def test_attention_group_has_own_settings_and_inherits_the_others():
    groups = build_groups(
        "experiments.attention_seeds=2 experiments.side_units=7 model.units=9 "
        "training.batch_size=5 attention_group.model.layers=3 attention_group.training.dropout=0.4"
    )
    assert [config.seed for config in groups["attention"].values()] == [1, 2]
    config, plain = groups["attention"]["attention-2"], groups["forward"]["forward-1"]
    assert config.model == plain.model.replace(attention=True, layers=3, units=10)
    assert config.training == plain.training.replace(dropout=0.4) != plain.training


def test_side_units_reset_only_rate_dropout_and_decay():
    groups = build_groups(
        "experiments.side_units=8 training.learning_rate=0.1 training.dropout=0.5 "
        "training.weight_decay=0.9 training.max_timescale=7 training.batch_by_length=false"
    )
    training = groups["depth"]["depth-1"].training
    assert (training.learning_rate, training.dropout, training.weight_decay) == (0.006, 0.2, 0.15)
    assert (training.max_timescale, training.batch_by_length) == (7, False)


def test_model_attention_gives_side_runs_even_widths():
    assert build_groups("model.attention=true model.units=10")["wide"]["wide-1"].model.attention
    with pytest.raises(StudyError, match=r"even experiments\.side_units, not 7"):
        build_groups("model.attention=true experiments.side_units=7")
