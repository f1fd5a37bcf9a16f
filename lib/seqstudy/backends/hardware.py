"""The GPUs and the cluster, queried without TensorFlow."""

import functools
import json
import os
import shutil
import subprocess

from seqstudy.config.schema import DeviceSettings
from seqstudy.utils.errors import StudyError
from seqstudy.utils.parallel import count_cores

MAX_CPU_PROCESSES = 4  # each holds a model and its optimizer
RUNTIME_BYTES = 1e9  # TensorFlow and its libraries, before any model


@functools.cache
def _query_gpus(field: str) -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    arguments = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    process = subprocess.run(arguments, capture_output=True, text=True)
    if process.returncode:  # a driver that fails to respond still has its device files
        return ["unknown"] * os.path.exists("/dev/nvidia0")
    return process.stdout.strip().splitlines()


def list_gpus() -> dict[str, str]:
    """Return the model name of each NVIDIA GPU that this process may use, by CUDA id."""
    installed = {str(index): name for index, name in enumerate(_query_gpus("name"))}
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None or not installed:
        return installed
    return {
        gpu_id: installed.get(gpu_id, installed["0"])
        for gpu_id in map(str.strip, visible.split(","))
        if gpu_id in installed or gpu_id.startswith(("GPU-", "MIG-"))
    }


def resolve_strategy(devices: DeviceSettings, memory_bytes: float) -> DeviceSettings:
    """Choose a strategy for several GPUs, unless `devices` names a strategy or a count.

    Models that need `memory_bytes` each train one per GPU if they fit, which needs no
    communication. Larger ones are mirrored, which divides their activations among the GPUs.
    """
    if devices.strategy or devices.count or (gpu_count := len(list_gpus())) < 2:
        return devices
    mebibytes = [int(size) for size in _query_gpus("memory.total") if size.isdecimal()]
    if devices.processes or memory_bytes + RUNTIME_BYTES <= 2**20 * min(mebibytes, default=0):
        return devices.replace(strategy="single", processes=devices.processes or gpu_count)
    return devices.replace(strategy="mirrored")


def build_worker_environments(devices: DeviceSettings, model_count: int) -> list[dict[str, str]]:
    """Return the environment of each parallel training process: a GPU, or a share of the cores."""
    gpu_ids = list(list_gpus())
    is_automatic = not (gpu_ids or devices.strategy or devices.count)
    requested = devices.processes or (min(count_cores(), MAX_CPU_PROCESSES) if is_automatic else 1)
    if 0 < len(gpu_ids) < requested:
        raise StudyError(f"devices.processes is {requested}, but there are {len(gpu_ids)} GPUs.")
    process_count = min(requested, model_count)
    if gpu_ids:
        return [{"CUDA_VISIBLE_DEVICES": gpu_id} for gpu_id in gpu_ids[:process_count]]
    thread_count = str(max(1, count_cores() // max(process_count, 1)))
    names = "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"
    return [dict.fromkeys(names, thread_count)] * process_count


def is_cpu_only(devices: DeviceSettings) -> bool:
    """Return whether all work is on one CPU device, so that there is none to check or set up."""
    return devices.strategy in (None, "single") and not (
        devices.count or devices.needs_gpu or list_gpus()
    )


def is_chief(devices: DeviceSettings) -> bool:
    """Return whether this process is the worker that writes files."""
    if devices.strategy != "multi-worker":
        return True
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        role, index, cluster = config["task"]["type"], config["task"]["index"], config["cluster"]
        if role not in ("chief", "worker") or not 0 <= index < len(cluster[role]):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise StudyError(
            "devices.strategy is multi-worker, which needs TF_CONFIG in each process, such as "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from None
    return index == 0 and role == ("chief" if "chief" in cluster else "worker")
