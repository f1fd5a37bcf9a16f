import os
from unittest import mock

import pytest

from seqstudy import Study
from seqstudy.backends import hardware, load_backend
from seqstudy.config.schema import DeviceSettings
from seqstudy.training import jobs
from seqstudy.utils.errors import StudyError
from support import TINY, run_command


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    """A fake `nvidia-smi` that reports two GPUs, which TensorFlow cannot use."""
    (script := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\ncase $1 in *memory*) echo 16384; echo 16384;; *) echo Card; echo Card;; esac\n"
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    hardware._query_gpus.cache_clear()
    yield
    hardware._query_gpus.cache_clear()


def test_unusable_gpu_is_an_error(two_gpus, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-absent")
    exit_code, _, stderr = run_command("train", "demo", "--out", tmp_path / "model")
    assert (exit_code, "TensorFlow can use 0" in stderr) == (1, True)


def test_worker_environments_have_one_visible_gpu_each(two_gpus, monkeypatch):
    settings, expected = DeviceSettings(processes=2), [{"CUDA_VISIBLE_DEVICES": n} for n in "01"]
    assert hardware.build_worker_environments(settings, model_count=5) == expected
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    with pytest.raises(StudyError, match="there are 1 GPUs"):
        hardware.build_worker_environments(settings, model_count=5)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert not hardware.list_gpus()


def test_multi_worker_strategy_requires_tf_config():
    with pytest.raises(StudyError, match="needs TF_CONFIG"):
        hardware.is_chief(DeviceSettings(strategy="multi-worker"))


@pytest.mark.parametrize(
    ("overrides", "strategies", "process_count"),
    [
        ({}, {"single"}, 2),
        ({"model.units": 8000}, {"mirrored"}, 1),
        ({"devices.strategy": "mirrored"}, {"mirrored"}, 1),
    ],
)
def test_models_that_fit_train_one_per_gpu_by_default(
    two_gpus, tmp_path, monkeypatch, overrides, strategies, process_count
):
    used_strategies, environments = set(), [{}]

    def run_in_process(calls, worker_environments):
        environments[:] = worker_environments
        return [call() for call in calls]

    monkeypatch.setattr(load_backend(), "configure_devices", mock.Mock())
    monkeypatch.setattr(jobs, "run_in_environments", run_in_process)
    monkeypatch.setattr(jobs, "_train", lambda _, used: used_strategies.add(used.devices.strategy))
    Study("demo", tmp_path, TINY | overrides).train(["reversed-1", "reversed-2", "reversed-3"])
    assert (used_strategies, len(environments)) == (strategies, process_count)
