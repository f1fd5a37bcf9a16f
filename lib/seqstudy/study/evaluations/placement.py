"""The record of which device holds each part of a model under the strategy `layers`."""

import contextlib
import io
import re
from collections.abc import Iterator
from functools import partial

import pandas as pd

from seqstudy.backends import load_backend, load_class
from seqstudy.config.schema import DeviceSettings, ModelSettings
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.evaluations.timing import count_devices, explain_missing_strategies
from seqstudy.study.translation_study import Study
from seqstudy.utils.parallel import run_in_environments

PAPER_DEVICE_COUNT, PAPER_LAYER_COUNT = 8, 4


def plan_placement(study: Study) -> Iterator[Evaluation]:
    """A row for each variable of the study's model, or else of one with the paper's depth."""
    model, devices = study.settings.resolved_model, study.settings.devices
    if not (uses_layers := devices.strategy == "layers"):
        model = model.replace(layers=PAPER_LAYER_COUNT, tied=False)

    def compute() -> pd.DataFrame:
        read_placement = partial(_read_placement, model, study.vocabulary_sizes)
        if uses_layers:
            return read_placement(count_devices(study))
        call = partial(read_placement, PAPER_DEVICE_COUNT)
        return run_in_environments([call], [{"CUDA_VISIBLE_DEVICES": "-1"}])[0]

    settings = [model, devices.count if uses_layers else PAPER_DEVICE_COUNT]
    yield Evaluation(
        "layers",
        compute,
        data=["train"],
        settings=settings,
        skip_reason=explain_missing_strategies(),
    )


def _read_placement(
    settings: ModelSettings, vocabulary_sizes: tuple[int, int], device_count: int
) -> pd.DataFrame:
    with contextlib.redirect_stderr(io.StringIO()):  # the figure says if its devices are logical
        device_settings = DeviceSettings(strategy="layers", count=device_count)
        placement = load_backend().configure_devices(device_settings).get_placement(settings.layers)
    model_class = load_class(settings.class_path)
    model = model_class(*vocabulary_sizes, **settings.constructor_arguments, placement=placement)
    rows = [
        (
            weight.value.device.rpartition("device:")[2],
            re.sub(r".*output_.*", "softmax", weight.path).partition("/")[0].replace("_", " "),
            weight.value.shape.num_elements(),
        )
        for weight in model.trainable_weights
    ]
    return pd.DataFrame(rows, columns=["device", "part", "parameters"])
