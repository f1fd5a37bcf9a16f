"""Records of a model's training, for both studies."""

import math
from typing import Any

import pandas as pd

from seqstudy.training.model_directory import ModelDirectory


def read_training_log(directory: ModelDirectory, validation_digest: str) -> pd.DataFrame:
    """Return the log, a row for each epoch, with the hardware in `trained_on`.

    A new validation set retrains nothing, so perplexities on another one are left out.
    """
    provenance, log = directory.read_provenance(), directory.read_log()
    if {record["validation_data"] for record in provenance} != {validation_digest}:
        log["valid_perplexity"] = math.nan
    machines = dict.fromkeys(format_hardware(record["hardware"]) for record in provenance)
    return log.assign(trained_on="; ".join(machines))


def format_hardware(hardware: dict[str, Any]) -> str:
    """Return the GPU models, or without any the processor."""
    return ", ".join(dict.fromkeys(hardware["gpus"])) or hardware["processor"]
