"""Executing notebooks with papermill, in a kernel on this interpreter."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from seqstudy.utils.errors import StudyError

_USER_ERRORS = "StudyError", "DownloadError", "UnavailableError"
_STARTUP_CODE = """
import logging
logging.getLogger("asyncio").disabled = True  # it sometimes reports pending tasks on shutdown
import seqstudy.study.notebook, seqstudy.study.record_kinds  # while the runner prepares the data
del logging, seqstudy
"""
_RESET_CODE = """
import matplotlib, pandas
matplotlib.rc_file_defaults()
pandas.reset_option("^display")
get_ipython().reset()
"""
_KERNEL_ARGUMENTS = [
    "--HistoryManager.hist_file=:memory:",
    "--IPKernelApp.log_level=CRITICAL",  # or Ctrl-C prints a traceback
    "--IPKernelApp.capture_fd_output=False",  # or the messages of worker processes appear twice
    f"--IPKernelApp.code_to_run={_STARTUP_CODE}",
]


class Kernel(AsyncKernelManager):
    """A kernel that ignores installed kernel specifications.

    Args:
        keeps_process: Whether notebooks share a process, and so its imports and compiled graphs.
            Variables and display settings are reset either way. Only a restart frees a GPU.
    """

    def __init__(self, keeps_process: bool) -> None:
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(kernel_spec_manager=specs, transport_encryption="auto")
        self.keeps_process = keeps_process
        self._clients: list[Any] = []
        self._is_used = False

    def client(self, **options: Any) -> Any:
        """Keep each client, because papermill does not close one of a kernel that it was given."""
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def execute_notebook(self, input_path: Path, output_path: Path, parameters: dict) -> None:
        """Execute a notebook in an empty namespace, and save it with its outputs."""
        logging.getLogger("asyncio").disabled = True  # it would print an interrupted cell
        try:
            if self._is_used:
                self._reset()
            self._is_used = True
            papermill.execute_notebook(
                _escape_braces(input_path),
                _escape_braces(output_path),
                parameters,
                kernel_name=NATIVE_KERNEL_NAME,
                km=self,
                progress_bar=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "KeyboardInterrupt":
                raise KeyboardInterrupt from None
            is_user_error = error.ename in _USER_ERRORS
            cause = error.evalue if is_user_error else f"{error.ename}: {error.evalue}"
            location = f"That was in cell [{error.exec_count}] of {output_path}."
            raise StudyError(f"{cause}\n{location}") from None
        except DeadKernelError:
            raise StudyError(
                f"The kernel stopped while running {output_path}, by Ctrl-C or for lack of memory. "
                "The same command resumes from the last checkpoint."
            ) from None
        finally:
            while self._clients:
                self._clients.pop().stop_channels()

    def _reset(self) -> None:
        if not self.keeps_process:
            run_sync(self.restart_kernel)()
            return
        (client := self.client()).start_channels()
        run_sync(client.wait_for_ready)()
        run_sync(client.execute_interactive)(_RESET_CODE, silent=True)


@contextlib.contextmanager
def start_kernel(keeps_process: bool) -> Iterator[Kernel]:
    """Start a `Kernel` without waiting for it, and shut it down after the block."""
    kernel = Kernel(keeps_process)
    run_sync(kernel.start_kernel)(extra_arguments=_KERNEL_ARGUMENTS)
    try:
        yield kernel
    finally:
        run_sync(kernel.shutdown_kernel)()


def _escape_braces(path: Path) -> str:
    """papermill passes paths through `str.format`."""
    return str(path).replace("{", "{{").replace("}", "}}")
