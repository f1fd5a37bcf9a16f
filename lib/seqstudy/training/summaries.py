"""TensorBoard logs, written without TensorFlow."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

METADATA = {"plugin_data": {"plugin_name": "scalars"}}


def write_summaries(directory: Path, step: int, scalars: Mapping[str, float]) -> None:
    """Write `scalars` at `step` to a new event file in `directory`."""
    values = [
        {"tag": name, "tensor": {"dtype": "DT_FLOAT", "float_val": [value]}, "metadata": METADATA}
        for name, value in scalars.items()
    ]
    wall_time = time.time()
    directory.mkdir(exist_ok=True)
    with (directory / f"events.out.tfevents.{wall_time:.6f}").open("wb") as file:
        for fields in {"file_version": "brain.Event:2"}, {"summary": {"value": values}}:
            event = Event(wall_time=wall_time, step=step, **fields)
            RecordWriter(file).write(event.SerializeToString())
