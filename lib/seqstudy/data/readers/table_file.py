"""The argument and results of the readers of files that hold both languages."""

import functools
from dataclasses import dataclass
from typing import IO

from seqstudy.config.corpus import Table
from seqstudy.utils.logging import logger

NumberedPair = tuple[int, str, str]  # a line or record number, the source and the target

# A corpus is read several times while it is prepared.
log_once = functools.cache(logger.info)


@dataclass(frozen=True)
class TableFile:
    """An open file, and the settings that say how to read it."""

    name: str
    stream: IO[bytes]  # decompressed; seekable only if the file is neither compressed nor archived
    settings: Table
    languages: tuple[str, str]  # source and target
    encoding: str  # for formats that do not declare their own
