import re
import shutil
import subprocess

import pandas as pd
import pytest

import quote_results
from seqstudy.figures.latex import PACKAGES, format_latex

SPECIAL_STRINGS = [*"ab_*`|\\<>&$~[]()!# ", "<script>", "&amp;", "[a](b)", "**"]


def test_latex_escapes_special_characters():
    cells = pd.DataFrame({"a": ["50% & more_", r"[1] \input{x} $5"]})
    lines = format_latex(cells, "#1").splitlines()
    assert r"50\% \& more\_ \\" in lines
    assert r"{[}1{]} \textbackslash{}input\{x\} \$5 \\" in lines
    assert r"\caption{\#1}" in lines


def test_long_table_keeps_row_order_across_floats():
    text = format_latex(pd.DataFrame({"a": [f"row{n}" for n in range(120)]}), "Long.", "long")
    assert re.findall(r"row(\d+)", text) == [str(n) for n in range(120)]
    assert (text.count("Long."), text.count("Continued.")) == (1, 2)
    assert re.findall(r".*\\label.*", text) == [r"\caption{Long.}\label{tab:long}"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_recorded_tables_compile_without_overflow(tmp_path):
    special_cells = pd.DataFrame(
        {"a": [*SPECIAL_STRINGS, "é -- « \N{GREEK SMALL LETTER LAMDA} »", "W" * 200]}
    )
    recorded = [path.read_text() for path in quote_results.ROOT.glob("figures/*/tables/*.tex")]
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage[margin=1in]{{geometry}}{PACKAGES}\begin{{document}}"
        + "\\clearpage\n".join([format_latex(special_cells, "%"), *recorded])
        + r"\end{document}"
    )
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "all.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert recorded
    assert not re.findall(rb"Overfull.*|Float too large.*", log)
