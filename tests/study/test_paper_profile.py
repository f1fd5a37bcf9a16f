"""The `paper` profile, scaled down, on miniature archives with the real members' names."""

import functools
import gzip
import json
import os
import threading
from collections import defaultdict
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from seqstudy.config.loading import load_settings
from seqstudy.data import grammar
from seqstudy.utils.files import compute_file_digest
from seqstudy.utils.tables import read_table
from support import TINY, format_overrides, prepare_settings, run_command, write_archive

JRC_MEMBER = "es/1958/jrc31958R0001-es.xml"


@pytest.fixture
def file_server(tmp_path, monkeypatch):
    (directory := tmp_path / "site").mkdir()
    monkeypatch.setenv("SEQSTUDY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SEQSTUDY_MIRROR", raising=False)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=directory)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield directory, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def serve_archives(file_server, contents):
    """Serve the members of each download, and return a function that gives a file's settings."""
    (directory, url), archives = file_server, defaultdict(dict)
    for file, content in contents.items():
        member = JRC_MEMBER if "*" in file.member else file.member
        archives[directory / os.path.basename(file.name)][member] = content
    for path, members in archives.items():
        write_archive(path, members)

    def describe_download(file):
        path = directory / os.path.basename(file.name)
        hashes = {
            algorithm: compute_file_digest(path, algorithm)
            for algorithm in ("sha256", "md5")
            if getattr(file, algorithm)
        }
        return file.model_dump(exclude_none=True) | hashes | {"url": url}

    return describe_download


def serve_miniature_corpus(file_server, corpus):
    """Return the settings of `corpus`, with 60 pairs in each of its parts."""
    sentences, contents = iter(grammar.generate(600, 0)), {}
    for part in (part for parts in corpus.parts.values() for part in parts):
        pairs = [next(sentences) for _ in range(60)]
        for file, language in zip(part.files, ["en", "fr"]):
            template = "<seg id='1'>{}</seg>\n" if file.member.endswith(".sgm") else "{}\n"
            text = "".join(template.format(pair[language]) for pair in pairs).encode()
            contents[file] = gzip.compress(text) if file.member.endswith(".gz") else text
    describe_download = serve_archives(file_server, contents)
    return corpus.model_dump(exclude_defaults=True) | {
        split: [
            {"source": describe_download(part.source), "target": describe_download(part.target)}
            for part in parts
        ]
        for split, parts in corpus.parts.items()
    }


def test_paper_profile_has_published_settings():
    settings = load_settings("paper")
    model, training = settings.resolved_model, settings.training
    assert (model.layers, model.units, model.tied, model.reverse) == (4, 1000, False, True)
    assert (training.learning_rate, training.epochs, training.batch_size) == (0.7, 7.5, 128)
    assert (settings.text.vocabularies, settings.search.beam) == ((160_000, 80_000), 12)


def test_plan_lists_requirements_and_writes_nothing(tmp_path):
    environment = os.environ | {"SEQSTUDY_CACHE": str(tmp_path / "cache")}
    exit_code, plan, _ = run_command("run", "paper", "--plan", cwd=tmp_path, env=environment)
    assert (exit_code, plan.count("https://"), plan.count("384,112,000")) == (0, 7, 6)
    assert all(name in plan for name in ["smt.test_lists", "languages.en.files", "Disk", "Memory"])
    assert not list(tmp_path.iterdir())


def test_wmt14_selection_corpus_is_prepared_from_tokenized_parts(file_server, tmp_path):
    corpus = serve_miniature_corpus(
        file_server, load_settings("paper", "corpus=wmt14-selection").corpus
    )
    assert corpus["tokenized"]
    prepared = prepare_settings(load_settings("paper", {"corpus": corpus}), tmp_path)
    assert len(prepared.load_split("train")) == 360


def test_scaled_down_paper_profile_runs_every_notebook(file_server, tmp_path):
    settings = load_settings("paper")
    (jrc,) = settings.characters.languages["es"].files
    body = "".join(f"<p>{text}</p>" for text in grammar.generate_paragraphs("es", 120, 0))
    describe_download = serve_archives(
        file_server, {jrc: f"<TEI.2><text><body>{body}</body></text></TEI.2>".encode()}
    )
    (tmp_path / "AA").mkdir()
    (tmp_path / "AA/wiki_00").write_text(
        "\n".join(["<doc>", *grammar.generate_paragraphs("en", 120, 0), "</doc>"])
    )
    overrides = {key: value for key, value in TINY.items() if not key.startswith("corpus")} | {
        "corpus": json.dumps(
            serve_miniature_corpus(file_server, settings.corpus) | {"max_pairs": 200}
        ),
        "characters.languages.en.files": "AA",
        "characters.languages.es": json.dumps({"format": "tei", "files": describe_download(jrc)}),
        "characters.paper_units": "[4]",
        "characters.tanh_units": 0,
        "characters.lstm_units": 0,
        "devices.count": 2,
        "experiments.reversed_seeds": 1,
        "experiments.timed_steps": 1,
    }
    exit_code, _, stderr = run_command("run", "paper", *format_overrides(overrides), cwd=tmp_path)
    assert exit_code == 0, stderr
    assert (
        stderr.index("smt.test_lists")
        < stderr.index("2 logical CPUs")
        < stderr.index("training for")
    )
    results = tmp_path / "runs/paper/results"
    assert read_table(results / "sizes.csv").pairs.tolist() == [200, 60, 60]
    assert read_table(results / "strategies.csv").strategy.tolist() == [
        "single",
        "layers",
        "mirrored",
    ]
    verdicts = {path.stem: read_table(path).verdict.item() for path in results.glob("claims/*")}
    assert len(verdicts) == 24
    assert (
        verdicts["A8"]
        == verdicts["A9"]
        == verdicts["A10"]
        == verdicts["A14"]
        == "not run"
        != verdicts["B1"]
    )
