"""Builders that several test modules share."""

import contextlib
import io
import subprocess
import sys
import tarfile
import zipfile
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from seqstudy.backends.tensorflow.train_step import TrainStep
from seqstudy.config.loading import load_settings
from seqstudy.data.prepare import prepare_corpus
from seqstudy.data.splits import Splits
from seqstudy.evaluation.bleu import compute_bleu
from seqstudy.evaluation.metrics import compute_token_statistics
from seqstudy.models.seq2seq import Seq2Seq

TINY = {
    "corpus.generated_pairs": 200,
    "model.layers": 1,
    "model.units": 8,
    "training.epochs": 2,
    "characters.max_items": 100,
    "characters.paper_units": [4, 6],
    "characters.paper_epochs": 2,
    "characters.tanh_units": 5,
    "characters.lstm_units": 5,
    "characters.epochs": 1,
}


def compute_tokenized_bleu(hypotheses, *references):
    return float(compute_bleu(compute_token_statistics(hypotheses, references).sum(axis=0)))


def load_tiny_settings(overrides=None):
    return load_settings("demo", TINY | (overrides or {}))


def prepare_settings(settings, directory):
    return prepare_corpus(Splits(settings.corpus, settings.text), directory / "data")


def decode_sources(corpus):
    """Return the training sources as text, by way of their stored token ids."""
    sources, detokenize = corpus.load_split("train").source, corpus.source_tokenizer.detokenize
    return [
        detokenize(corpus.source_vocabulary.decode(sources[row])) for row in range(len(sources))
    ]


def write_archive(path, members):
    """Write a zip or tar file, according to the suffix of `path`."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, {".tar": "w", ".xz": "w:xz"}.get(path.suffix, "w:gz")) as tar:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def write_file_pair(directory, source, target, name="train"):
    """Write two files, given as bytes or text, and return them as a corpus setting."""
    pair = {"source": directory / f"{name}.en", "target": directory / f"{name}.fr"}
    for path, content in zip(pair.values(), [source, target]):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return pair


def write_own_corpus(directory, source, target, **overrides):
    return load_settings(
        "demo",
        TINY
        | {"corpus.generated_pairs": None}
        | overrides
        | {"corpus.train": write_file_pair(directory, source, target)},
    )


def build_random_model(vocabulary_size=9, seed=0, layers=2, model_class=Seq2Seq, **options):
    """Return a model with weights large enough that every input affects the output."""
    model = model_class(vocabulary_size, vocabulary_size, layers, units=8, **options)
    rng = np.random.default_rng(seed)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.7, weight.shape))
    return model


def compile_with_gradients(function, signature, variables):
    """Return a graph of `function`'s values, and of their gradients along a fixed direction."""

    def run(*inputs):
        values = tf.nest.flatten(function(*inputs))
        total = tf.add_n([tf.reduce_sum(tf.sin(value + n)) for n, value in enumerate(values)])
        float_inputs = [tensor for tensor in inputs if tensor.dtype == tf.float32]
        gradients = tf.gradients(total, float_inputs + [variable.value for variable in variables])
        return [*values, *map(tf.convert_to_tensor, gradients)]

    return tf.function(run, signature, autograph=False)


@contextlib.contextmanager
def interrupt_training(step_count):
    """Raise `KeyboardInterrupt` after `step_count` training steps, and expect it from the block."""
    run_step, allowed_steps = TrainStep.__call__, iter(range(step_count))

    def run_step_or_interrupt(*arguments):
        if next(allowed_steps, None) is None:
            raise KeyboardInterrupt
        return run_step(*arguments)

    with (
        mock.patch.object(TrainStep, "__call__", run_step_or_interrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        yield


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def truncate_file(path, byte_count=3):
    """Remove the last `byte_count` bytes, as a short write would."""
    path.write_bytes(path.read_bytes()[:-byte_count])


def format_overrides(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]


def run_command(*arguments, stdin=b"", **options):
    """Run `seqstudy` as a user would, and return the exit code, stdout and stderr."""
    command = [sys.executable, "-m", "seqstudy", *map(str, arguments)]
    process = subprocess.run(command, input=stdin, capture_output=True, **options)
    return process.returncode, process.stdout.decode(), process.stderr.decode()
