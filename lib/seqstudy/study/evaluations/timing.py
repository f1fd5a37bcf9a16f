"""Records of speed. Variants alternate, so that transient system load affects them all."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import pandas as pd

from seqstudy.backends import hardware, load_class
from seqstudy.config.schema import Settings
from seqstudy.data.batching import make_training_batches
from seqstudy.study.evaluations.corpus import BATCH_ORDERS
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.training import format_hardware
from seqstudy.study.evaluations.translation import build_labels, get_ensemble
from seqstudy.study.translation_study import Study
from seqstudy.training.jobs import TrainingJob
from seqstudy.training.provenance import describe_environment
from seqstudy.utils.keras_backend import get_backend_name

ROUND_COUNT = 7
TIMED_SENTENCES = 200

Variant = Callable[[int], int]  # takes the round's index, and returns the amount of work done


def run_interleaved_benchmark(variants: Mapping[str, Variant]) -> pd.DataFrame:
    """Return `work` and `seconds` by `system` and round (`item`), after one warm-up round."""
    rows = []
    for round_index in range(ROUND_COUNT + 1):
        for name, run_variant in variants.items():
            start_time = time.perf_counter()
            work = run_variant(round_index)
            rows.append((name, round_index, work, time.perf_counter() - start_time))
    table = pd.DataFrame(rows[len(variants) :], columns=["system", "item", "work", "seconds"])
    return table.assign(hardware=format_hardware(describe_environment()["hardware"]))


def count_devices(study: Study) -> int:
    """Return the number of devices that the study may use."""
    return study.settings.devices.count or len(hardware.list_gpus())


def explain_missing_strategies() -> str | None:
    """Return why the backend has no strategies for several devices, or None."""
    return "It needs the TensorFlow backend." if get_backend_name() == "jax" else None


def plan_timings(study: Study) -> Iterator[Evaluation]:
    """By `sample`: words trained under `batching` and `strategies`, sentences under `decoding`."""
    settings, step_count = study.settings, study.settings.experiments.timed_steps
    key = [settings.resolved_model, settings.training, settings.devices.mixed_precision, step_count]
    skip_reason = None if step_count else "It needs experiments.timed_steps of 1 or more."
    device_reason = explain_missing_strategies() or skip_reason
    if count_devices(study) < 2:
        device_reason = "It needs two or more GPUs."
    for name, measure, timed_settings, reason in [
        ("batching", _time_batching, key, skip_reason),
        ("strategies", _time_strategies, [key, settings.devices.count], device_reason),
    ]:
        compute = partial(measure, study)
        yield Evaluation(name, compute, {"sample": name}, (), ["train"], timed_settings, reason)
    compute = partial(_time_decoding, study)
    yield Evaluation("decoding", compute, {"sample": "decoding"}, get_ensemble(study), ["valid"])


def _build_trainer(study: Study, settings: Settings, by_length: bool = True) -> Variant:
    """Return a variant that takes real training steps on a temporary model."""
    train, step_count = study.corpus.load_split("train"), settings.experiments.timed_steps
    job = TrainingJob.from_settings(settings, study.corpus, study.directory)
    task = job.build_task(settings.devices)
    step = task.build_train_step()
    # As on a GPU. The CPU's kernels skip padding, which would leave sorting nothing to gain.
    step.kernels = load_class("seqstudy.models.layers.Kernels")()
    batch_size = settings.training.batch_size
    batches = make_training_batches(train, batch_size, settings.seed, 0, by_length)

    def take_steps(round_index: int) -> int:
        word_count = 0
        for index in range(round_index * step_count, (round_index + 1) * step_count):
            batch = train.pad_batch(batches[index % len(batches)])
            step(batch, 1e-4)
            word_count += task.count_tokens(batch)[1]
        return word_count

    return take_steps


def _time_batching(study: Study) -> pd.DataFrame:
    variants = {
        order: _build_trainer(study, study.settings, by_length)
        for order, by_length in BATCH_ORDERS.items()
    }
    return run_interleaved_benchmark(variants)


def _time_strategies(study: Study) -> pd.DataFrame:
    untied = study.settings.replace(model=study.settings.model.replace(tied=False))
    counts = {"single": 1, "layers": count_devices(study), "mirrored": count_devices(study)}
    variants = {}
    for strategy, count in counts.items():
        devices = untied.devices.replace(processes=None, strategy=strategy, count=count)
        variants[strategy] = _build_trainer(study, untied.replace(devices=devices))
    rows = run_interleaved_benchmark(variants)
    device_type = "GPU" if hardware.list_gpus() else "logical CPU"
    return rows.assign(device_count=rows.system.map(counts), device_type=device_type)


def _time_decoding(study: Study) -> pd.DataFrame:
    sources = study.corpus.load_split("valid").source.take(slice(TIMED_SENTENCES))

    def build_variant(names: list[str], beam: int) -> tuple[str, Variant]:
        search = study.model(*names).ensemble.search
        system = f"{build_labels(study, names)['system']}, beam {beam}"
        # The paper has no greedy bounds, and they would favour the wide beam.
        return system, lambda _: len(search(sources, beam, use_bounds=False))

    ensemble = get_ensemble(study)
    variants = dict([build_variant(ensemble[:1], 12), build_variant(ensemble, 2)])
    return run_interleaved_benchmark(variants)
