import pytest

from seqstudy.utils.code_digest import compute_code_digests, parse_module
from seqstudy.utils.errors import StudyError

SOURCE = '''\
"""A module."""
import math

def scale(value, factor=2, unit="m"):
    """A function."""
    if value:  # a comment
        value += 1
    return math.floor(value * factor), unit
'''
SEARCH_MODULE = "seqstudy.inference.beam_search"


def compute_digest(source):
    return parse_module(source.encode()).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", "# another comment"),
        ("A module.", "Another description."),
        ('    """A function."""\n', ""),
        ("(value * factor)", "(\n        (value*factor),\n    )"),
        ('"m"', "'m'"),
        ("\n", "\r\n\r\n"),
        ("import math", "import math\nif TYPE_CHECKING:\n    import keras"),
    ],
)
def test_digest_ignores_comments_docstrings_and_layout(old, new):
    assert old in SOURCE
    assert compute_digest(SOURCE.replace(old, new)) == compute_digest(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("factor=2", "factor=3"),
        ("factor=2", "factor=2.0"),
        ("factor=2", "factor='2'"),
        ("factor=2", "factor=None"),
        ('"m"', '"s"'),
        ("value * factor", "value + factor"),
        ("floor", "ceil"),
        ("    return", "        return"),
    ],
)
def test_digest_changes_with_code(old, new):
    assert compute_digest(SOURCE.replace(old, new)) != compute_digest(SOURCE)


@pytest.mark.parametrize(
    "statement",
    [
        "import seqstudy.models.placement",
        "from seqstudy.models import placement",
        "from seqstudy.models.placement import Placement",
        "CLASS_NAME = 'seqstudy.models.placement.Placement'",
    ],
)
def test_digests_include_imported_and_named_modules(edit_module, statement):
    modules = compute_code_digests(SEARCH_MODULE).keys()
    edit_module("seqstudy.data.token_ids", f"{statement}\n")  # which beam search imports
    assert compute_code_digests(SEARCH_MODULE).keys() - modules == {"seqstudy.models.placement"}


def test_code_edited_after_import_is_an_error_but_a_comment_is_not(edit_module):
    expected = compute_code_digests(SEARCH_MODULE)
    edit_module("seqstudy.data.token_ids", "# A comment.\n", after_import=True)
    assert compute_code_digests(SEARCH_MODULE) == expected
    edit_module("seqstudy.data.token_ids", after_import=True)
    with pytest.raises(StudyError, match=r"seqstudy\.data\.token_ids was edited\. Restart Python"):
        compute_code_digests(SEARCH_MODULE)
