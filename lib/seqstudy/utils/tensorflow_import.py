"""The deferred import of TensorFlow, which takes seconds. Nothing here runs on import."""

import functools
import gc
import importlib
import logging
import os
import re
import sys
from types import ModuleType

from seqstudy.utils.errors import StudyError

# Defaults only: a value that the user has set takes precedence.
ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",  # errors still arrive as exceptions
    "TF_ENABLE_ONEDNN_OPTS": "1",  # off by default on AMD processors, though faster there too
    "TF_CPU_ALLOCATOR_USE_BFC": "true",  # allocating large buffers anew takes a third of a step
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # or a notebook leaves no GPU memory for its workers
}
# TensorFlow and Keras import these if they are installed, for integrations that we never use.
OPTIONAL_PACKAGES = "IPython", "jax", "matplotlib", "pandas", "scipy", "sklearn"
SKIP_INTEGRATIONS_VARIABLE = "SEQSTUDY_SKIP_INTEGRATIONS"


def skip_integrations() -> None:
    """Import TensorFlow without `OPTIONAL_PACKAGES`, in this process and in its children.

    That saves a third of the time. It disables such parts as `keras.wrappers`, so it is for the
    command, and not for a user's own process.
    """
    os.environ.setdefault(SKIP_INTEGRATIONS_VARIABLE, "1")


@functools.cache
def import_tensorflow() -> ModuleType:
    """Configure TensorFlow, and import it without the notices that no log level turns off."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    logging.getLogger("tensorflow").addFilter(_should_log)
    stderr_descriptor = os.dup(2)
    with open(os.devnull, "wb") as null_file:
        os.dup2(null_file.fileno(), 2)
    # The import creates nearly a million permanent objects, which the collector would rescan.
    gc_was_enabled = gc.isenabled()
    gc.disable()
    is_skipping = os.environ.get(SKIP_INTEGRATIONS_VARIABLE) == "1"
    hidden_names = [name for name in OPTIONAL_PACKAGES if is_skipping and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden_names))  # type: ignore[arg-type]
    try:
        return importlib.import_module("tensorflow")
    except ModuleNotFoundError as error:
        if error.name != "tensorflow":
            raise
        raise StudyError(
            "TensorFlow is not installed. KERAS_BACKEND=jax works without it, except to learn or "
            "apply a WordPiece vocabulary. For that, prepare the token ids where it is installed, "
            "or set text.subwords=bpe or text.tokenizer=lossless."
        ) from None
    finally:
        for name in hidden_names:
            del sys.modules[name]
        gc.freeze()
        if gc_was_enabled:
            gc.enable()
        os.dup2(stderr_descriptor, 2)
        os.close(stderr_descriptor)


def _should_log(record: logging.LogRecord) -> bool:
    """TensorFlow mistakes one trace each of several models for repeated traces of one."""
    return not re.search(r"seqstudy\..* triggered tf\.function retracing", record.getMessage())
