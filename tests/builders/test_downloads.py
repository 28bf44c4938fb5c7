import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sedadapt.downloads import download
from sedadapt.errors import InputError


class Picky(BaseHTTPRequestHandler):
    """Serves sedadapt alone. ``/short`` breaks off."""

    def do_GET(self):
        if not self.headers["User-Agent"].startswith("sedadapt/") or self.path == "/private":
            return self.send_error(403)
        self.send_response(200)
        self.send_header("Content-Length", "9" if self.path == "/short" else "5")
        self.end_headers()
        self.wfile.write(b"sound")


@pytest.fixture(scope="module")
def site():
    with HTTPServer(("127.0.0.1", 0), Picky) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_a_download_gives_our_name(site, tmp_path):
    download(f"{site}/a", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == b"sound"


@pytest.mark.parametrize(("path", "cause"), [("private", "HTTP 403 Forbidden"), ("short", "Error")])
def test_a_failed_download_says_why_and_leaves_nothing(site, tmp_path, path, cause):
    with pytest.raises(InputError, match=f"/{path}: could not be downloaded .*{cause}"):
        download(f"{site}/{path}", tmp_path / "a")
    assert not list(tmp_path.iterdir())
