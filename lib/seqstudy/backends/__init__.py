"""All framework-specific code, and the boundary at which it is imported on first use.

Importing Keras takes seconds, which `--help`, `figures` and a finished notebook should not pay.
Modules that they import reach Keras and its backend only through these two functions.
"""

import importlib.util
import pkgutil
from types import ModuleType
from typing import Any

from seqstudy.utils.errors import StudyError
from seqstudy.utils.keras_backend import get_backend_name

BACKEND_MODULES = {"tensorflow": "seqstudy.backends.tensorflow", "jax": "seqstudy.backends.jax"}


def load_backend() -> ModuleType:
    """Configure and import the backend that `KERAS_BACKEND` selects, and return its package."""
    name = get_backend_name()
    if name == "jax" and not importlib.util.find_spec("jax"):
        raise StudyError('KERAS_BACKEND=jax needs the jax extra: pip install ".[jax]" in a clone.')
    return importlib.import_module(BACKEND_MODULES[name])


def load_class(dotted_name: str) -> Any:
    """Return a class from a module that imports Keras, after loading the backend."""
    load_backend()
    return pkgutil.resolve_name(dotted_name)
