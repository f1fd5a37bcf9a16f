"""Models and sentences for the notebooks' live cells.

Each function raises `UnavailableError` in a run of which only records remain, whose analysis must
not need TensorFlow. The profile `recorded` has the bundled model in place of its own.
"""

import contextlib
import functools
import io
import tempfile
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from seqstudy.backends import load_backend
from seqstudy.config.schema import DeviceSettings
from seqstudy.data.text_encoding import TextEncoder
from seqstudy.inference.loading import BUNDLED_MODEL, load
from seqstudy.inference.translator import Translator
from seqstudy.study.records import Records
from seqstudy.study.translation_study import Study
from seqstudy.utils.errors import UnavailableError
from seqstudy.utils.keras_backend import get_backend_name
from seqstudy.utils.parallel import run_in_environments
from seqstudy.utils.tensorflow_import import import_tensorflow

if TYPE_CHECKING:
    from seqstudy.training.task import Batch, Task

T = TypeVar("T")

# Written for the bundled model, and from no corpus.
EXAMPLE_PAIRS = {
    "The cat didn't eat my old bread.": "Le chat n'a pas mangé mon vieux pain.",
    "Where did your brother buy this car?": "Où ton frère a-t-il acheté cette voiture ?",
    "We are waiting for the last train.": "Nous attendons le dernier train.",
    "She has been learning to swim since Monday.": "Elle apprend à nager depuis lundi.",
    "I missed the train this morning.": "J'ai raté le train ce matin.",
    "My sister sold her bicycle.": "Ma sœur a vendu son vélo.",
}


class Example(NamedTuple):
    """A model, with sentence pairs in its languages."""

    model: Translator
    sources: list[str]
    references: list[str]


def load_example(records: Records, *names: str) -> Example:
    """Return the study's model or ensemble, by default `reversed-1`, with its validation pairs."""
    study = records.study
    if study.recording or not isinstance(study, Study):
        return load_bundled_example(records)
    records.require_inputs(*(names := names or ("reversed-1",)))
    text = study.corpus.load_text("valid")
    return Example(study.model(*names), text.sources, text.references)


def load_bundled_example(records: Records) -> Example:
    """Return the bundled model, which has the paper's architecture under any profile."""
    _check_live(records)
    return Example(_load_bundled_model(), list(EXAMPLE_PAIRS), list(EXAMPLE_PAIRS.values()))


def load_example_text(records: Records) -> tuple[TextEncoder, TextEncoder, list[str], list[str]]:
    """Return the source and target encoders and the pairs of `load_example`, without training."""
    if (study := records.study).recording or not isinstance(study, Study):
        model, sources, references = load_bundled_example(records)
        return model.source, model.target, sources, references
    records.require_inputs()
    corpus, text = study.corpus, study.corpus.load_text("valid")
    return corpus.get_encoder("source"), corpus.get_encoder("target"), text.sources, text.references


def load_tensorflow(records: Records) -> ModuleType:
    """Return the `tensorflow` module, for a cell that is written in it."""
    _check_live(records)
    if get_backend_name() != "tensorflow":
        raise UnavailableError("It needs the TensorFlow backend.")
    return import_tensorflow()


def build_small_task() -> tuple["Task", "Batch"]:
    """Return a two-layer model under the paper's recipe, always the same, and a synthetic batch.

    The batch has the longest sentences, so that its gradient needs clipping.
    """
    overrides = "corpus.generated_pairs=1000 model.layers=2 model.units=8 training.batch_size=8"
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stderr(io.StringIO()):
        job = Study("demo", directory, overrides).build_job("paper-reversed-1")
        task = job.build_task(DeviceSettings(strategy="single"))
        return task, max(task.iter_batches(0), key=lambda batch: batch[1].size)


def run_on_logical_cpus(function: Callable[[], T], count: int) -> T:
    """Return `function()` from a new process, since devices are fixed once TensorFlow starts."""
    calls: list[Callable] = [functools.partial(_create_logical_cpus, count), function]
    return run_in_environments(calls, [{"CUDA_VISIBLE_DEVICES": "-1"}])[1]


def _create_logical_cpus(count: int) -> None:
    with contextlib.redirect_stderr(io.StringIO()):
        load_backend().configure_devices(DeviceSettings(strategy="layers", count=count))


@functools.cache
def _load_bundled_model() -> Translator:
    return load(BUNDLED_MODEL)


def _check_live(records: Records) -> None:
    if not records.study.recording:
        records.require_inputs()
