"""Manual placement: which device holds which part of a model (section 3.5 of Sutskever et al.)."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import keras

PIPELINE_CHUNKS = 4

Device = str | None  # None leaves the choice to the backend, or to a `tf.distribute` strategy


class SoftmaxShard(NamedTuple):
    """One device's consecutive rows of the output projection."""

    device: Device
    matrix: keras.Variable  # [shard size, units]
    bias: keras.Variable  # [shard size]


@dataclass(frozen=True)
class Placement:
    """The devices of a model's layers and softmax. The default leaves both to the backend."""

    layer_devices: tuple[Device, ...] = (None,)  # adjacent layers share one, if there are too few
    softmax_devices: tuple[Device, ...] = (None,)  # each holds a shard of the vocabulary

    @classmethod
    def from_devices(cls, devices: Sequence[str], layer_count: int) -> Self:
        """Give each layer a device, using at most half of them, and the softmax the others."""
        count = min(layer_count, (len(devices) + 1) // 2)
        return cls(tuple(devices[:count]), tuple(devices[count:] or devices))

    def get_layer_device(self, index: int, layer_count: int) -> Device:
        """Return the device of layer `index` in both the encoder and the decoder."""
        return self.layer_devices[index * len(self.layer_devices) // layer_count]

    @property
    def chunk_count(self) -> int:
        """The number of chunks along time. A layer passes each on, so the devices work at once."""
        return PIPELINE_CHUNKS if len(self.layer_devices) > 1 else 1


def use_device(device: Device) -> contextlib.AbstractContextManager:
    """Create variables and run operations on `device` within the block."""
    return keras.device(device) if device else contextlib.nullcontext()
