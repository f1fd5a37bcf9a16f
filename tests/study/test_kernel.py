import nbformat
import pytest

from seqstudy.study.kernel import start_kernel

FIRST_CODE = """
import os, matplotlib, pandas
leaked, matplotlib.rcParams["font.size"] = True, 33
pandas.set_option("display.max_rows", 33)
print(os.getpid())
"""
SECOND_CODE = """
import os, matplotlib, pandas
assert "leaked" not in globals() and len(In) == 2
assert 33 not in (matplotlib.rcParams["font.size"], pandas.get_option("display.max_rows"))
print(os.getpid())
"""


@pytest.mark.parametrize("keeps_process", [True, False])
def test_notebook_inherits_no_variable_or_display_setting(tmp_path, keeps_process):
    path, cells = tmp_path / "notebook.ipynb", []
    with start_kernel(keeps_process) as kernel:
        for code in (FIRST_CODE, SECOND_CODE):
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
            notebook.metadata.language_info = {"name": "python"}
            nbformat.write(notebook, path)
            kernel.execute_notebook(path, path, {})
            cells += nbformat.read(path, 4).cells
    assert [cell.execution_count for cell in cells] == [1, 1]
    assert (cells[0].outputs == cells[1].outputs) == keeps_process
