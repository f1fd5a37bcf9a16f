"""What training asks of its devices."""

import contextlib
from dataclasses import dataclass

from seqstudy.models.placement import Placement


@dataclass(frozen=True)
class SingleDevice:
    """Where, and in which precision, this process trains. TensorFlow's subclass adds strategies."""

    matmul_dtype: str = "float32"
    is_chief: bool = True

    @property
    def dtype_policy(self) -> str:
        """The layers' policy. Only the kernels' matrix products use bfloat16."""
        return "mixed_float16" if self.matmul_dtype == "float16" else "float32"

    def enter_scope(self) -> contextlib.AbstractContextManager:
        """Return the context in which to create the variables of a model and its optimizer."""
        return contextlib.nullcontext()

    def get_placement(self, layer_count: int) -> Placement:
        """Return the devices of each part of a model with `layer_count` layers."""
        return Placement()

    def synchronize_workers(self, value: int = 0) -> bool:
        """Wait for every worker, and return whether all passed the same `value`."""
        return True
