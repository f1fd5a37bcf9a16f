"""seqstudy's side of `gpu.py`: the library's own train step and search."""

import os
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from gpu_workload import BEAM_SIZE, LEARNING_RATE, Workload, run_measurement
from seqstudy.backends import hardware, load_backend, load_class
from seqstudy.config.schema import DeviceSettings, ModelSettings, TextSettings, TrainingSettings
from seqstudy.data.token_ids import ParallelDataset, RaggedTokenIds
from seqstudy.inference.ensemble import Ensemble
from seqstudy.training.specs import TranslationSpec


def prepare(
    workload: Workload, task: str, precision: str, unroll: int | None
) -> tuple[Callable[[], float], dict]:
    sources = RaggedTokenIds.from_sequences(row for x in workload.generate_sources() for row in x)
    empty = RaggedTokenIds.from_sequences([])
    corpus = SimpleNamespace(
        load_split=lambda _: ParallelDataset(empty, empty),
        vocabulary_sizes=(workload.source_vocabulary, workload.target_vocabulary),
        target_vocabulary=range(workload.target_vocabulary),
    )
    spec = TranslationSpec(
        training_data="synthetic",
        seed=0,
        text=TextSettings(),
        model=ModelSettings(layers=workload.layers, units=workload.units, tied=False),
        training=TrainingSettings(recipe="paper", batch_size=workload.batch_size),
    )
    settings = DeviceSettings(strategy="single", mixed_precision=precision == "mixed")
    devices = load_backend().configure_devices(settings)
    training_task = load_class(spec.task_class)(spec, corpus, devices)
    model = training_task.model
    layers = model.source_embedding, model.target_embedding, *model.encoder, *model.decoder
    weights = [weight for layer in layers for weight in layer.weights]
    weights += *model.output_matrices, *model.output_biases
    for weight, value in zip(weights, workload.generate_weights(), strict=True):
        weight.assign(value)
    step, ensemble = training_task.build_train_step(), Ensemble([model])
    if unroll:
        step.kernels.unroll = unroll
    batches = workload.generate_training_batches()

    def train() -> float:
        losses = [step(batch, LEARNING_RATE)[0] for batch in batches]
        return float(losses[-1]) / workload.batch_size

    def search() -> float:
        lists = ensemble.search(sources, BEAM_SIZE, batch_size=workload.batch_size)
        return float(np.mean([best.log_prob for (best,) in lists]))

    description = {
        "device": next(iter(hardware.list_gpus().values()), "CPU"),
        "dtype": devices.matmul_dtype,
        "parameters": model.count_params(),
        "unroll": getattr(step.kernels, "unroll", None),
    }
    return {"train": train, "search": search}[task], description


if __name__ == "__main__":
    os.environ.setdefault("KERAS_BACKEND", "jax")
    run_measurement(prepare)
