"""Executing notebooks in the test's own process, which is much faster than starting a kernel."""

import ast
from unittest import mock

import nbformat

from seqstudy import figures
from seqstudy.study.notebook_files import find_notebooks
from seqstudy.utils.tables import read_table


def read_code_cells(path):
    cells = nbformat.read(path, 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


def execute_notebooks(only, profile, out, overrides):
    """Run the notebooks `only` without drawing figures. Return the last one's variables."""
    for path in find_notebooks(only):
        namespace = {"In": [], "display": print}
        namespace |= {"profile": profile, "out": out, "overrides": overrides}
        with mock.patch.object(figures, "show"):
            for source in read_code_cells(path)[1:]:  # the first holds the default parameters
                exec(source, namespace)
    return namespace


def load_definitions(path, **variables):
    """Run only a notebook's imports, functions and constants, and return them with `variables`."""
    namespace = {"display": print} | variables
    for node in ast.parse("\n".join(read_code_cells(path))).body:
        is_constant = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper()
        if is_constant or isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
            exec(ast.unparse(node), namespace)
    return namespace


def read_result(directory, name):
    return read_table(directory / "results" / f"{name}.csv")


def read_verdicts(directory):
    paths = directory.glob("results/claims/*.csv")
    return {path.stem: read_table(path).verdict.item() for path in paths}
