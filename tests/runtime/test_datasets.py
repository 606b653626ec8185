"""Downloads, from a server on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest

from probekit import InputError
from probekit.runtime import datasets
from probekit.runtime.textfiles import read_lines

with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
    for split in "train", "dev", "test":
        zipped.writestr(f"snli_1.0/snli_1.0_{split}.jsonl", f"{split}\n")
ZIP = archive.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status, body, length = (
            self.server.failures.pop() if self.server.failures else self.server.reply
        )
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("PROBEKIT_DATA", raising=False)
    monkeypatch.setenv("PROBEKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply, server.requests = (200, ZIP, len(ZIP)), 0
        server.failures = []
        monkeypatch.setattr("pooch.core.time", Mock())  # no pause between tries
        url = f"http://127.0.0.1:{server.server_port}"
        remotes = {
            "snli": [datasets.Remote(f"{url}/snli_1.0.zip", hashlib.sha256(ZIP).hexdigest())],
        }
        monkeypatch.setattr(datasets, "REMOTES", remotes)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_download_is_made_once_and_found_by_name(run, server):
    with pytest.raises(InputError, match="Run `probekit download snli`"):
        datasets.locate("snli/dev")
    code, paths, _ = run("download", "snli")
    assert (code, len(paths.splitlines())) == (0, 3)
    assert run("download", "snli")[1] == paths
    assert server.requests == 1
    assert list(read_lines(datasets.locate("snli/dev"))) == [(1, "dev")]


@pytest.mark.parametrize(
    ("name", "reply", "message"),
    [
        ("snli", (200, ZIP[:100], len(ZIP)), "could not be fetched"),
        ("snli", (200, ZIP[::-1], len(ZIP)), "SHA256 hash of downloaded file"),
        ("snli", (404, b"", 0), "404"),
    ],
    ids=["cut", "changed", "missing"],
)
def test_a_bad_transfer_leaves_nothing(run, server, tmp_path, name, reply, message):
    server.reply = reply
    code, _, messages = run("download", name)
    assert code == 2
    assert message in messages
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_failed_transfer_is_tried_again(run, server):
    server.failures = [(200, ZIP[:100], len(ZIP)), (503, b"", 0)]
    assert run("download", "snli")[0] == 0
    assert server.requests == 3


def test_force_replaces_a_damaged_copy_but_only_with_a_whole_one(run, server):
    run("download", "snli")
    copy = datasets.locate("snli/dev").parent
    copy.write_bytes(b"damaged")
    server.failures = 3 * [(200, ZIP[:100], len(ZIP))]
    assert run("download", "snli", "--force")[0] == 2
    assert copy.read_bytes() == b"damaged"
    assert run("download", "snli", "--force")[0] == 0
    assert copy.read_bytes() == ZIP


def test_a_folder_of_ones_own_serves_offline(server, tmp_path, monkeypatch):
    (tmp_path / "own/snli").mkdir(parents=True)
    (tmp_path / "own/snli/snli_1.0.zip").write_bytes(ZIP)
    monkeypatch.setenv("PROBEKIT_DATA", str(tmp_path / "own"))
    assert all(tmp_path / "own" in path.parents for path in datasets.download("snli"))
    assert not server.requests
