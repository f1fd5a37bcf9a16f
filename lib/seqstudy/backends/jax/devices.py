"""From the device settings to JAX's default device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from seqstudy.backends import hardware
from seqstudy.backends.devices import SingleDevice as Devices
from seqstudy.config.schema import DeviceSettings
from seqstudy.utils.errors import StudyError


def set_environment_defaults() -> None:
    """Leave GPU memory for other processes, and use cuBLAS, which compiles faster than Triton."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if hardware.list_gpus():
        os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")


def configure_devices(settings: DeviceSettings) -> Devices:
    """Refuse `settings` that need several devices, or a missing GPU."""
    if settings.strategy not in (None, "single") or (settings.count or 1) > 1:
        raise StudyError(
            "KERAS_BACKEND=jax trains each model on one device. Set devices.strategy=single and "
            "devices.count=null, or use TensorFlow."
        )
    if not count_gpus() and settings.needs_gpu and not settings.count:
        raise StudyError("This profile needs a GPU. To use the CPU, set devices.needs_gpu=false.")
    return Devices("bfloat16" if settings.mixed_precision else "float32")


def count_gpus() -> int:
    """Return the number of GPUs. Unlike JAX, refuse to ignore one that does not work."""
    if jax.default_backend() == "cpu" and hardware.list_gpus():
        raise StudyError(
            "JAX cannot use this machine's NVIDIA GPU. Check the driver and install jax[cuda13] "
            "or jax[cuda12], or set CUDA_VISIBLE_DEVICES=-1 to work on the CPU."
        )
    return sum(device.platform == "gpu" for device in jax.devices())


@contextmanager
def report_device_errors() -> Iterator[None]:
    """Turn JAX's error for exhausted memory into a `StudyError`."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise StudyError(
            "The device ran out of memory. Lower training.batch_size or text.max_training_words."
        ) from error
