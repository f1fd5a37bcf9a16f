"""Digests of the library's own source, so that results are recomputed when their code changes."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seqstudy.utils.errors import StudyError
from seqstudy.utils.files import compute_digest

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Settings enter a cache key by their values, and utilities compute no result.
EXCLUDED_PACKAGES = "seqstudy.config", "seqstudy.utils"


def _get_module_name(path: Path) -> str:
    parts = path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


_PATHS = {_get_module_name(path): path for path in PACKAGE_DIRECTORY.rglob("*.py")}
_SOURCES_AT_IMPORT = {name: path.read_bytes() for name, path in _PATHS.items()}


class ParsedModule(NamedTuple):
    """The digest of a module's code, and the dotted names that it imports or mentions."""

    digest: str
    references: frozenset[str]


def compute_code_digests(*module_names: str) -> dict[str, str]:
    """Return, by module name, a digest of these modules and of all that they import.

    Raises:
        StudyError: If one was edited since this process started, which may run either version.
    """
    digests: dict[str, str] = {}
    pending = list(module_names)
    while pending:
        if (name := pending.pop()) in digests or name.startswith(EXCLUDED_PACKAGES):
            continue
        module = parse_module(_SOURCES_AT_IMPORT[name])
        if parse_module(_PATHS[name].read_bytes()) != module:
            raise StudyError(f"{name} was edited. Restart Python or the notebook's kernel.")
        digests[name] = module.digest
        for reference in module.references:
            candidates = reference, reference.rpartition(".")[0]  # a module, or a name in one
            pending += [candidate for candidate in candidates if candidate in _PATHS][:1]
    return dict(sorted(digests.items()))


@functools.cache
def parse_module(source: bytes) -> ParsedModule:
    """Parse `source`, ignoring comments, docstrings, layout and `if TYPE_CHECKING` blocks."""
    references: set[str] = set()

    # Not `ast.dump`, whose output differs between versions of Python.
    def serialize(node: object) -> object:
        if isinstance(node, list):
            return [serialize(item) for item in node if not _is_ignored(item)]
        if not isinstance(node, ast.AST):
            return repr(node)
        references.update(_find_references(node))
        fields = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, {name: serialize(value) for name, value in fields.items()}]

    return ParsedModule(compute_digest(serialize(ast.parse(source))), frozenset(references))


def _is_ignored(node: object) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())) | ast.If(ast.Name("TYPE_CHECKING")):
            return True
    return False


def _find_references(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names):
            yield from (f"{module}.{alias.name}" for alias in names)
        case ast.Constant(str(text)) if text.startswith("seqstudy."):  # imported by its name
            yield text
