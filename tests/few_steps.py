"""A few clipped training steps under any strategy.

It is also a script, because logical devices and workers need a process of their own:

python few_steps.py DIRECTORY CASE...
"""

import collections
import contextlib
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf
from keras.src.backend.tensorflow import rnn
from tensorflow.python.eager import context

from seqstudy import Study
from seqstudy.backends.tensorflow.kernels import select_kernels
from seqstudy.data.token_ids import END
from seqstudy.models.sharding import group_shards
from seqstudy.training.checkpoints import CheckpointManager, TrainingState
from support import TINY

PAPER = {"training.recipe": "paper"}
TUNED = {"training.dropout": 0, "model.tied": False, "model.layers": 2}
MIRRORED = {"devices.strategy": "mirrored", "devices.count": 8}
LAYERS = {"devices.strategy": "layers", "devices.count": 8}
# By case name: the model's name, its overrides, and the device overrides.
CASES = {
    "mirrored": ("reversed-1", PAPER, MIRRORED),
    "mirrored-reference": ("reversed-1", PAPER, MIRRORED),
    "mirrored-characters": ("char-lstm", {}, MIRRORED),
    "mirrored-attention": ("attention-1", PAPER, MIRRORED),
    "layers-attention-reference": ("attention-1", PAPER | {"model.layers": 2}, LAYERS),
    "layers-tuned": ("reversed-1", TUNED, LAYERS),
    "layers-reference": ("reversed-1", PAPER | {"model.layers": 4}, LAYERS),
    "workers": ("reversed-1", PAPER, {"devices.strategy": "multi-worker"}),
}


def build_task(directory, model_name, overrides):
    study = Study("demo", directory, TINY | overrides)
    job = (study.characters if model_name.startswith("char") else study).build_job(model_name)
    return job.build_task(study.settings.devices)


def build_batches(task):
    """For translation: 131 pairs in batches of 128, a single token, and a token 100 times."""
    if task.state_size:
        return [*list(task.iter_batches(0))[:3], *task.iter_batches(0, task.steps_per_epoch - 1)]
    single, repeated = np.array([[5, END]], np.int32), np.array([[5] * 100 + [END]] * 2, np.int32)
    pairs = map(task.train_set.pad_batch, np.split(np.arange(131), [128]))
    return [*pairs, (single, single), (repeated, repeated)]


def flatten_weights(model):
    weights = group_shards(model.trainable_weights)
    return np.concatenate([weight.to_numpy().ravel() for weight in weights])


def record_weights(task, step):
    """Train on `build_batches`, and return the weights at the start and after each step."""
    weights = [flatten_weights(task.model)]
    for batch in build_batches(task):
        step(batch, task.recipe.settings.learning_rate)
        weights.append(flatten_weights(task.model))
    return np.array(weights)


@contextlib.contextmanager
def simulate_gpu(step):
    """Use the reference kernels, with the checks that Keras makes before it calls cuDNN."""

    def check_arguments(inputs, h, c, mask, activation, recurrent_activation, unroll, bias, **_):
        assert rnn._do_lstm_arguments_support_cudnn(
            activation, recurrent_activation, unroll, bias is not None
        )
        rnn._assert_valid_mask(mask)
        tf.debugging.assert_positive(tf.shape(inputs))
        raise NotImplementedError  # on which Keras falls back to its generic loop

    with (
        mock.patch.object(rnn, "lstm", side_effect=check_arguments) as lstm,
        mock.patch.object(tf.config, "get_visible_devices", return_value=["GPU"]),
    ):
        step.kernels = select_kernels()
        yield
    assert lstm.called


def count_matmuls_by_device(metadata):
    graphs = max((function.partition_graphs for function in metadata.function_graphs), key=len)
    nodes = (node for graph in graphs for node in graph.node if "MatMul" in node.op)
    return collections.Counter(node.device[-5:] for node in nodes)


def run_case(directory, case):
    model_name, overrides, device_overrides = CASES[case]
    task = build_task(directory, model_name, overrides | device_overrides)
    step = task.build_train_step()
    context.enable_run_metadata()
    with simulate_gpu(step) if case.endswith("reference") else contextlib.nullcontext():
        weights = record_weights(task, step)
    placements = [
        (variable.path, " ".join(copy.device[-5:] for copy in copies))
        for variable in step.variables
        for copies in [step.strategy.experimental_local_results(variable.value)]
    ]
    matmul_counts = sorted(count_matmuls_by_device(context.export_run_metadata()).items())
    context.disable_run_metadata()
    if task.devices.is_chief:
        np.savez(
            directory / case, weights=weights, placements=placements, matmul_counts=matmul_counts
        )
        CheckpointManager(directory / case, step.variables).save(TrainingState(4))
        task.model.save(directory / f"{case}.keras")
    task.devices.synchronize_workers()


if __name__ == "__main__":
    for case in sys.argv[2:]:
        run_case(Path(sys.argv[1]), case)
