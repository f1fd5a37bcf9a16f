import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from seqstudy.config.corpus import Download
from seqstudy.config.loading import load_settings
from seqstudy.data import download, grammar, splits
from seqstudy.data.download import fetch
from seqstudy.data.readers.paragraphs import read_paragraphs
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tables import read_table
from support import TINY, format_overrides, prepare_settings, run_command, write_archive

CONTENT = b"a line of text\n" * 20_000


class FileHandler(BaseHTTPRequestHandler):
    """Answers with the server's `responses` in turn, and repeats the last."""

    def do_GET(self):
        responses, offsets = self.server.responses, self.server.offsets
        response = responses[min(len(offsets), len(responses) - 1)]
        offsets.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
        if isinstance(response, int):
            self.send_error(response)
            return
        offset = 0 if response == "ignore range" else offsets[-1]
        body = (CONTENT.upper() if response == "other content" else CONTENT)[offset:]
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-50] if response == "truncated" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("SEQSTUDY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SEQSTUDY_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "FIRST_BACKOFF_SECONDS", 0, raising=False)
    with HTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.responses, server.offsets = ["complete"], []
        url = f"http://127.0.0.1:{server.server_port}/file"
        sha256 = hashlib.sha256(CONTENT).hexdigest()
        server.file = Download(name="corpus/file", url=url, sha256=sha256)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_file_is_downloaded_once(server):
    assert [fetch(server.file).read_bytes() for _ in range(2)] == [CONTENT] * 2
    assert server.offsets == [0]


@pytest.mark.parametrize("status_code", [429, 503])
def test_transient_status_is_retried(server, status_code):
    server.responses = [status_code, "complete"]
    assert fetch(server.file).read_bytes() == CONTENT


@pytest.mark.parametrize("second_response", ["complete", "ignore range"])
def test_truncated_transfer_is_resumed(server, second_response):
    server.responses = ["truncated", second_response]
    assert fetch(server.file).read_bytes() == CONTENT
    assert server.offsets[1] > len(CONTENT) / 2


@pytest.mark.parametrize(
    ("response", "cause", "request_count"),
    [
        (404, "HTTP status 404", 1),
        (503, "HTTP status 503", 6),
        ("truncated", "ChunkedEncodingError", 6),
        ("other content", "wrong hash", 1),
    ],
)
def test_failed_download_names_cause_and_leaves_no_file(
    server, tmp_path, response, cause, request_count
):
    server.responses = [response]
    with pytest.raises(StudyError, match=rf"{server.file.url} \({cause}\).*cache/corpus/file"):
        fetch(server.file)
    assert len(server.offsets) == request_count
    assert {path.suffix for path in (tmp_path / "cache/corpus").iterdir()} <= {".lock"}


def test_mirror_takes_precedence_and_is_verified(server, tmp_path):
    mirror_path = tmp_path / "mirror/corpus/file"
    mirror_path.parent.mkdir(parents=True)
    mirror_path.write_bytes(CONTENT)
    assert (fetch(server.file), server.offsets) == (mirror_path, [])
    mirror_path.write_bytes(b"edited")
    with pytest.raises(StudyError, match="wrong hash"):
        fetch(server.file)


def test_all_files_are_downloaded_before_any_is_read(server, tmp_path, monkeypatch):
    server.responses = ["complete", 404]
    files = server.file, server.file.replace(name="corpus/second")
    parts = [dict.fromkeys(["source", "target"], file.model_dump()) for file in files]
    monkeypatch.setattr(splits, "read_pairs", lambda *_: pytest.fail("A file was read."))
    with pytest.raises(StudyError, match="404"):
        prepare_settings(load_settings("demo", {"corpus.train": parts}), tmp_path)


def test_unavailable_character_corpus_skips_only_its_claims(server, tmp_path):
    server.responses = [404]
    spanish = f"{{format: lines, files: {server.file.model_dump_json()}}}"
    overrides = format_overrides(TINY | {"characters.languages.es": spanish})
    exit_code, _, messages = run_command("run", "--only", "01,08", *overrides, cwd=tmp_path)
    assert exit_code == 0, messages
    assert (tmp_path / "runs/demo/results/sizes.csv").exists()
    claims = read_table(tmp_path / "runs/demo/results/claims.csv")
    assert claims.verdict.tolist() == ["not run"] * 9
    assert claims.measured.str.contains("HTTP status 404").all()


def test_jrc_archive_is_read_from_its_year_directories_only(tmp_path):
    (file,) = load_settings("paper").characters.languages["es"].files
    (paragraph,) = grammar.generate_paragraphs("es", 1, 0)
    members = {
        "es/jrc-es.xml": b"<teiCorpus.2>&jrcHeader; &jrc31958R0001;</teiCorpus.2>",
        "es/jrcHeader.xml": b"<teiHeader><p>Header</p></teiHeader>",
        "es/1958/jrc31958R0001-es.xml": f"<TEI.2><body><p>{paragraph}</p></body></TEI.2>".encode(),
    }
    path = write_archive(tmp_path / "jrc-es.tgz", members)
    assert list(read_paragraphs(path / file.member, "tei")) == [paragraph]
