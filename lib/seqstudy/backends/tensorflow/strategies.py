"""From the device settings to a `tf.distribute` strategy, or to a manual placement."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

import keras
import tensorflow as tf

from seqstudy.backends import hardware
from seqstudy.backends.devices import SingleDevice
from seqstudy.config.schema import DeviceSettings
from seqstudy.models.placement import Placement
from seqstudy.utils.errors import StudyError
from seqstudy.utils.logging import logger

_LOST_WORKER_ERRORS = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError


@dataclass(frozen=True)
class Devices(SingleDevice):
    """Any number of devices, under a `tf.distribute` strategy or a manual placement."""

    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)
    placement_devices: tuple[str, ...] = ()  # what the strategy `layers` divides a model over

    def enter_scope(self) -> AbstractContextManager:
        return self.strategy.scope()

    def get_placement(self, layer_count: int) -> Placement:
        devices = self.placement_devices
        return Placement.from_devices(devices, layer_count) if devices else Placement()

    def synchronize_workers(self, value: int = 0) -> bool:
        if not isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return True
        with report_device_errors():
            values = self.strategy.run(lambda: tf.constant([value], tf.int64))
            return set(self.strategy.gather(values, axis=0).numpy()) == {value}

    @contextmanager
    def run_chief_first(self) -> Iterator[None]:
        """Run the block on the chief and then on the other workers, which find its files."""
        if not self.is_chief:
            self.synchronize_workers()
        yield
        if self.is_chief:
            self.synchronize_workers()


@functools.cache
def configure_devices(settings: DeviceSettings) -> Devices:
    """Create the strategy. Call it before other TensorFlow work, which fixes the logical CPUs."""
    is_chief, gpu_count = hardware.is_chief(settings), count_gpus()
    half_dtype = "float16" if gpu_count else "bfloat16"
    matmul_dtype = half_dtype if settings.mixed_precision else "float32"
    count = settings.count or gpu_count
    strategy = settings.strategy or ("mirrored" if count > 1 else "single")
    if settings.needs_gpu and not count:
        raise StudyError(
            "This profile needs GPUs, and this machine has no GPU. To try it scaled down, set "
            "devices.count for logical CPUs, or devices.needs_gpu=false."
        )
    if strategy == "single":
        return Devices(matmul_dtype)
    if strategy == "multi-worker":
        logger.info("Waiting for every worker in TF_CONFIG.")
        return Devices(matmul_dtype, is_chief, tf.distribute.MultiWorkerMirroredStrategy())
    if not count:
        raise StudyError(
            f"devices.strategy is {strategy}, and this machine has no GPU. To try it on logical "
            "CPUs, which is no faster than one, set devices.count."
        )
    if 0 < gpu_count < count:
        raise StudyError(f"devices.count is {count}, but TensorFlow sees only {gpu_count} GPUs.")
    if not gpu_count:
        _create_logical_cpus(count)
    names = tuple(f"{'GPU' if gpu_count else 'CPU'}:{index}" for index in range(count))
    if strategy == "layers":
        return Devices(matmul_dtype, placement_devices=names)
    return Devices(matmul_dtype, strategy=tf.distribute.MirroredStrategy(names))


@functools.cache
def count_gpus() -> int:
    """Return the number of GPUs. Unlike TensorFlow, refuse to ignore one that does not work."""
    usable, installed = tf.config.get_visible_devices("GPU"), hardware.list_gpus()
    if len(usable) < len(installed):
        raise StudyError(
            f"This machine has {len(installed)} NVIDIA GPUs, and TensorFlow can use {len(usable)}. "
            'Check the driver and install the gpu extra (pip install ".[gpu]" in a clone), '
            "or set CUDA_VISIBLE_DEVICES=-1 to work on the CPU."
        )
    if usable:
        _check_lstm_step()
    return len(usable)


@contextmanager
def report_device_errors() -> Iterator[None]:
    """Turn TensorFlow's errors for exhausted memory and lost workers into a `StudyError`."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise StudyError(
            "A device ran out of memory or disk. Lower training.batch_size or "
            "text.max_training_words, or shard the model with devices.strategy=layers."
        ) from error
    except _LOST_WORKER_ERRORS as error:
        raise StudyError(
            "Another worker has stopped. Start them all again to resume from the last checkpoint."
        ) from error


def _check_lstm_step() -> None:
    """Fail before any download if cuDNN does not support the GPU."""
    try:
        layer = keras.layers.LSTM(8)
        with tf.GradientTape() as tape:
            outputs = layer(tf.ones((2, 3, 8)))
        tape.gradient(outputs, layer.trainable_weights)[0].numpy()
    except tf.errors.OpError as error:
        raise StudyError(
            f"A test LSTM step failed on the GPU: {error.message.strip()}\n"
            "Install the CUDA libraries in requirements-gpu.lock, which support the V100 and "
            "later, or set CUDA_VISIBLE_DEVICES=-1 to work on the CPU."
        ) from error


@functools.cache
def _create_logical_cpus(count: int) -> None:
    try:
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0],
            [tf.config.LogicalDeviceConfiguration()] * count,
        )
    except RuntimeError:
        raise StudyError(
            "TensorFlow has started with other devices. Restart Python or the notebook's kernel."
        ) from None
    logger.info(f"No GPU: using {count} logical CPUs, which share the same cores.")
