"""Tables as LaTeX floats that fit the page, with all text escaped."""

import re
import unicodedata

import pandas as pd

from seqstudy.figures.table_format import is_numeric_text

PACKAGES = r"\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx,tabularx}"
PROSE_CHARACTERS = 40  # a column with a longer cell wraps
LINE_CHARACTERS, PAGE_LINES = 50, 55  # approximate, allowing for column separation

_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_BREAK = "\N{ZERO WIDTH SPACE}"
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        _BREAK: r"\allowbreak{}",
    }
)
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_LONG_WORD = re.compile(r"\S{20}(?=\S{5})")
_GREEK_SYMBOL = re.compile(
    r"(?<![\u0370-\u03ff])[\u03b1-\u03be\u03c0\u03c1\u03c3-\u03c9](?![\u0370-\u03ff])"
)


def format_latex(cells: pd.DataFrame, caption: str, name: str = "") -> str:
    """Return LaTeX for `cells`, a table of strings, with the label `tab:<name>` if it has a name.

    Prose columns wrap, a wide numeric table is scaled down, and a long one continues in further
    floats. `utils.outputs` identifies these files by their first line.
    """
    heights = cells.map(len).sum(axis=1).clip(lower=LINE_CHARACTERS) / LINE_CHARACTERS
    page_count = -(-heights.sum() // PAGE_LINES)
    column_spec = _format_column_spec(cells)
    label = rf"\label{{tab:{name}}}" if name else ""
    lines = [f"% Needs {PACKAGES}, and LuaLaTeX for other scripts than the Latin"]
    for page, rows in cells.groupby((heights.cumsum() - heights) * page_count // heights.sum()):
        lines += [
            r"\begin{table*}\centering\footnotesize",
            r"\addtocounter{table}{-1}\caption{Continued.}"
            if page
            else rf"\caption{{{_escape(caption)}}}{label}",
            *_format_tabular(rows, column_spec),
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _format_tabular(cells: pd.DataFrame, column_spec: str) -> list[str]:
    heading, *rows = (
        " & ".join(map(_escape, row)) + r" \\" for row in [cells.columns, *cells.to_numpy()]
    )
    body = [r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    if "X" in column_spec:
        return [rf"\begin{{tabularx}}{{\linewidth}}{{{column_spec}}}", *body, r"\end{tabularx}"]
    return [rf"{_SHRINK_TO_FIT}{{\begin{{tabular}}{{{column_spec}}}", *body, r"\end{tabular}}"]


def _format_column_spec(cells: pd.DataFrame) -> str:
    """Return the column specifiers. Prose columns divide the remaining width by mean length."""
    lengths = cells.map(len)
    prose = lengths.mean()[lengths.max() > PROSE_CHARACTERS] + PROSE_CHARACTERS
    specifiers = {name: "r" if is_numeric_text(column) else "l" for name, column in cells.items()}
    for name, factor in (prose / prose.mean()).items():
        specifiers[name] = rf">{{\hsize={factor:.3f}\hsize\raggedright\arraybackslash}}X"
    return "".join(specifiers.values())


def _escape(text: str) -> str:
    text = _LONG_WORD.sub(rf"\g<0>{_BREAK}", " ".join(text.split())).translate(_ESCAPES)
    return _GREEK_SYMBOL.sub(_format_greek_letter, _LIGATURE.sub(r"\1{}", text))


def _format_greek_letter(letter: re.Match[str]) -> str:
    """Convert an isolated Greek letter to its math command, which pdfLaTeX requires."""
    name = unicodedata.name(letter[0]).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name}$"
