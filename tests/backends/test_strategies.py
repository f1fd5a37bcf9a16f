import json
import os
import socket
import subprocess
import sys
import time
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

import few_steps
from seqstudy.backends.tensorflow.strategies import count_gpus
from seqstudy.config.loading import load_settings
from seqstudy.training.checkpoints import CheckpointManager
from seqstudy.training.jobs import train_model
from seqstudy.training.model_directory import TranslationDirectory
from seqstudy.utils.errors import StudyError
from support import TINY, format_overrides, load_tiny_settings, run_command

SINGLE_PROCESS_CASES = [case for case in few_steps.CASES if case != "workers"]


def start_workers(*arguments, **options):
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        ports = [listener.getsockname()[1] for listener in (first, second)]
    cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": n}} for n in (0, 1)]
    return [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"TF_CONFIG": json.dumps(config), "no_proxy": "127.0.0.1"},
            **options,
        )
        for config in configs
    ]


def wait_for_workers(workers):
    try:
        return [worker.wait(300) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """The outputs of every case of `few_steps`."""
    path = tmp_path_factory.mktemp("strategies")
    subprocess.run([sys.executable, few_steps.__file__, path, *SINGLE_PROCESS_CASES], check=True)
    assert wait_for_workers(start_workers(few_steps.__file__, path, "workers")) == [0, 0]
    return path


@pytest.mark.parametrize("case", few_steps.CASES)
def test_strategy_matches_single_device_and_saves_portable_files(directory, case):
    model_name, overrides, _ = few_steps.CASES[case]
    task = few_steps.build_task(directory, model_name, overrides)
    step, weights = task.build_train_step(), np.load(directory / f"{case}.npz")["weights"]
    expected = few_steps.record_weights(task, step)
    if is_paper_recipe := task.recipe.settings.recipe == "paper":
        assert np.linalg.norm(expected[-1] - expected[-2]) == pytest.approx(0.7 * 5, rel=1e-4)
    # Muon and Adam magnify rounding errors in gradients that are nearly zero.
    assert np.abs(weights - expected).max() < (1e-4 if is_paper_recipe else 2e-3)
    loaded_model = keras.saving.load_model(directory / f"{case}.keras")
    assert CheckpointManager(directory / case, step.variables).restore().step == 4
    for model in (loaded_model, task.model):
        assert np.array_equal(few_steps.flatten_weights(model), weights[-1])


def test_layers_strategy_places_layers_on_four_devices_and_softmax_on_the_others(directory):
    placements = np.load(directory / "layers-reference.npz")["placements"].tolist()

    def find_devices(*names):
        return [device for path, device in placements if any(name in path for name in names)]

    assert set(find_devices("embedding")) == {"CPU:0"}
    for n in range(4):
        assert set(find_devices(f"encoder_{n + 1}", f"decoder_{n + 1}")) == {f"CPU:{n}"}
    softmax_devices = [f"CPU:{n}" for n in range(4, 8)]
    assert find_devices("output_matrix") == find_devices("output_bias") == softmax_devices


def test_layers_strategy_places_attention_with_the_top_layer(directory):
    placements = np.load(directory / "layers-attention-reference.npz")["placements"].tolist()
    devices = {path.partition("/")[0]: device for path, device in placements}
    assert (devices["encoder_1"], devices["backward_encoder_1"]) == ("CPU:0", "CPU:0")
    top_names = "backward_encoder_2", "decoder_2", "attention_query", "attention_output"
    assert {devices[name] for name in top_names} == {"CPU:1"}


def test_backward_pass_and_optimizer_state_are_colocated_with_weights(directory):
    arrays = np.load(directory / "layers-tuned.npz")
    placements = arrays["placements"].tolist()
    matmul_counts = dict(arrays["matmul_counts"].tolist())
    assert {device for path, device in placements if "coder_2" in path} == {"CPU:1"}
    moment_devices = [device for path, device in placements if "output_matrix_momentum" in path]
    assert moment_devices == [f"CPU:{n}" for n in range(2, 8)]
    assert matmul_counts["CPU:0"] == matmul_counts["CPU:1"]
    assert [matmul_counts[f"CPU:{n}"] for n in range(2, 8)] == ["3"] * 6


def test_mirrored_strategy_copies_every_weight_to_each_device(directory):
    placements = np.load(directory / "mirrored.npz")["placements"].tolist()
    device_lists = {devices for path, devices in placements if "/" in path}
    assert device_lists == {" ".join(f"CPU:{n}" for n in range(8))}


def test_killed_worker_stops_the_other_and_restart_resumes(tmp_path):
    overrides = TINY | {"training.recipe": "paper", "training.batch_size": 16, "training.epochs": 8}
    model = TranslationDirectory(tmp_path / "model")
    arguments = ["-m", "seqstudy", "train", "demo", "--out", model.path]
    arguments += format_overrides(overrides | {"devices.strategy": "multi-worker"})
    chief, other = start_workers(*arguments)
    while chief.poll() is None and not any(model.checkpoint_directory.glob("step-*")):
        time.sleep(0.001)
    other.kill()
    assert (0 in wait_for_workers([chief, other]), model.is_complete) == (False, False)
    workers = start_workers(*arguments, stderr=subprocess.PIPE, text=True)
    assert wait_for_workers(workers) == [0, 0]
    assert all("resuming at step" in worker.communicate()[1] for worker in workers)
    expected = train_model(load_tiny_settings(overrides), tmp_path / "single").read_log()
    perplexities = model.read_log().valid_perplexity.tolist()
    assert perplexities == pytest.approx(expected.valid_perplexity, rel=1e-2)


@pytest.mark.parametrize("options", [[], ["--set", "devices.strategy=single"]])
def test_paper_profile_refuses_to_start_without_gpus(tmp_path, options):
    exit_code, _, stderr = run_command("run", "paper", *options, cwd=tmp_path)
    assert (exit_code, "has no GPU" in stderr, "Downloading" in stderr) == (1, True, False)


def test_layers_strategy_refuses_tied_model():
    with pytest.raises(StudyError, match=r"needs model\.tied=false"):
        load_settings("demo", "devices.strategy=layers")


def test_gpu_that_fails_an_lstm_step_is_reported_at_start(monkeypatch):
    error = tf.errors.InternalError(None, None, "CUDNN_STATUS_ARCH_MISMATCH")
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU:0"])
    assert count_gpus.__wrapped__() == 1
    monkeypatch.setattr(keras.layers.LSTM, "__call__", mock.Mock(side_effect=error))
    with pytest.raises(StudyError, match="LSTM step failed on the GPU: CUDNN_STATUS_ARCH"):
        count_gpus.__wrapped__()


DROPOUT_ON_TWO_REPLICAS = """
import sys
import numpy as np
import few_steps

overrides = {"devices.strategy": "mirrored", "devices.count": 2, "training.dropout": 0.5}
step = few_steps.build_task(sys.argv[1], "reversed-1", overrides).build_train_step()
ids = np.array([[5, 6, 7, 2]], np.int32)
seed = next(variable for variable in step.variables if "seed" in variable.name)
initial_seed = seed.numpy()
for batch in (ids, np.vstack([ids, ids])):
    seed.assign(initial_seed)
    print(step((batch, batch), 0.0)[0] / len(batch))
print(len({tuple(copy.numpy()) for copy in step.strategy.experimental_local_results(seed.value)}))
"""


def test_replicas_draw_different_dropout_masks(tmp_path):
    arguments = [sys.executable, "-c", DROPOUT_ON_TWO_REPLICAS, tmp_path]
    output = subprocess.check_output(arguments, cwd=os.path.dirname(few_steps.__file__))
    first_replica_loss, mean_loss, distinct_seed_count = map(float, output.split())
    assert abs(first_replica_loss - mean_loss) > 1e-3
    assert distinct_seed_count == 1  # so a checkpoint of one replica restores them all
