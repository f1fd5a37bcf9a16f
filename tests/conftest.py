import os
from pathlib import Path

import pytest
from hypothesis import settings

from seqstudy import Study
from seqstudy.utils import code_digest
from seqstudy.utils.tensorflow_import import import_tensorflow, skip_integrations

os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # the tests rely on logical CPUs and exact resumption
skip_integrations()
import_tensorflow()  # before a test module imports Keras

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The demo, whose models are trained when a test first requests them."""
    return Study("demo", tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def translator(study):
    return study.model("reversed-1")


@pytest.fixture(scope="session")
def sentences(study):
    return study.corpus.load_text("valid").sources[:20]


@pytest.fixture
def references():
    if not (directory := os.environ.get("SEQSTUDY_REFERENCES")):
        pytest.skip("SEQSTUDY_REFERENCES names no directory of reference results")
    return Path(directory)


@pytest.fixture
def edit_module(tmp_path_factory, monkeypatch):
    """A function that appends text to a copy of a module, which code digests then read.

    The edit precedes the start of the process, unless `after_import`. The code that runs is
    unchanged.
    """
    directory = tmp_path_factory.mktemp("edited")

    def edit(name, text="EDITED = True\n", after_import=False):
        source = code_digest._SOURCES_AT_IMPORT[name] + text.encode()
        (path := directory / f"{name}.py").write_bytes(source)
        monkeypatch.setitem(code_digest._PATHS, name, path)
        if not after_import:
            monkeypatch.setitem(code_digest._SOURCES_AT_IMPORT, name, source)

    return edit
