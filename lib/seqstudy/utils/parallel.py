"""Work in threads, and in processes that never outlive their parent."""

import functools
import itertools
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import joblib
from joblib.externals import loky

from seqstudy.utils.errors import StudyError

T = TypeVar("T")
R = TypeVar("R")

MIN_CHUNKS_FOR_PROCESSES = 6  # fewer do not repay the cost of starting them
_WORKER_DIED_MESSAGE = (
    "A worker process died, perhaps for lack of memory. The same command resumes its work; "
    "devices.processes=1 trains one model at a time."
)


@functools.cache
def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return joblib.cpu_count()


def iter_chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield consecutive lists of `size` items. The last may be shorter."""
    items = iter(items)
    while chunk := list(itertools.islice(items, size)):
        yield chunk


def map_in_processes(
    function: Callable[[T], R], items: Iterable[T], max_workers: int | None = None
) -> Iterator[R]:
    """`map` with a process per core, up to `max_workers`. It reads only a few items ahead."""
    options = {"initializer": _exit_with_parent, "initargs": (os.getpid(),)}
    try:
        with joblib.Parallel(_count_workers(max_workers), return_as="generator", **options) as pool:
            yield from pool(map(joblib.delayed(function), items))
    except loky.BrokenProcessPool:
        raise StudyError(_WORKER_DIED_MESSAGE) from None


def map_in_threads(
    function: Callable[[T], R], items: Iterable[T], max_workers: int | None = None
) -> Iterator[R]:
    """`map_in_processes` with threads, for NumPy or TensorFlow work, which releases the GIL."""
    with ThreadPoolExecutor(thread_count := _count_workers(max_workers)) as pool:
        pending: deque[Future] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > thread_count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def map_chunks(function: Callable[[T], R], chunks: Iterator[T]) -> Iterator[R]:
    """`map_in_processes`, or plain `map` if there are only a few `chunks`."""
    first_chunks = list(itertools.islice(chunks, MIN_CHUNKS_FOR_PROCESSES))
    if len(first_chunks) < MIN_CHUNKS_FOR_PROCESSES:
        return map(function, first_chunks)
    return map_in_processes(function, itertools.chain(first_chunks, chunks))


def run_in_environments(
    calls: Sequence[Callable[[], Any]], environments: Sequence[Mapping[str, str]]
) -> list[Any]:
    """Run each call in whichever worker is idle, and return the results in order.

    Args:
        calls: Picklable functions without arguments. A failure stops the others at once.
        environments: The additional environment variables of each new worker process.
    """
    options = {"initializer": _exit_with_parent, "initargs": (os.getpid(),)}
    pools = [loky.ProcessPoolExecutor(1, env=variables, **options) for variables in environments]
    waiting, futures = list(calls), []
    running: dict[Future, loky.ProcessPoolExecutor] = {}
    try:
        while waiting or running:
            for pool in [pool for pool in pools if pool not in running.values()][: len(waiting)]:
                futures.append(pool.submit(waiting.pop(0)))
                running[futures[-1]] = pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                del running[future]
    except loky.BrokenProcessPool:
        raise StudyError(_WORKER_DIED_MESSAGE) from None
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)
    return [future.result() for future in futures]


def run_in_subprocess(call: Callable[[], R]) -> R:
    """Return `call()` from a new process, in which TensorFlow can start with other devices."""
    return run_in_environments([call], [{}])[0]


def _count_workers(max_workers: int | None) -> int:
    return min(count_cores(), max_workers or count_cores())


def _exit_with_parent(parent_pid: int) -> None:
    """An orphan would keep its locks, and write beside the run that resumes its work."""

    def wait_for_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=wait_for_parent, daemon=True).start()
