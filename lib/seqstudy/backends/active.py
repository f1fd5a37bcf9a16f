"""What training takes from the backend that `KERAS_BACKEND` selects.

Code digests follow both branches, so a model has the same key under either backend. They would
follow `load_backend` into search, which is no part of that key.
"""

from typing import TYPE_CHECKING

from seqstudy.utils.keras_backend import get_backend_name

if TYPE_CHECKING or get_backend_name() == "tensorflow":
    from seqstudy.backends.tensorflow.muon import Muon
    from seqstudy.backends.tensorflow.scoring import CharacterGraphs, compile_teacher_forcing
    from seqstudy.backends.tensorflow.strategies import Devices, report_device_errors
    from seqstudy.backends.tensorflow.train_step import TrainStep
else:
    from seqstudy.backends.jax.devices import Devices, report_device_errors
    from seqstudy.backends.jax.scoring import CharacterGraphs, compile_teacher_forcing
    from seqstudy.backends.jax.train_step import Muon, TrainStep

__all__ = [
    "CharacterGraphs",
    "Devices",
    "Muon",
    "TrainStep",
    "compile_teacher_forcing",
    "report_device_errors",
]
