import io
import pickle
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from read.pdfs import column, make_pdf

from threatloom.errors import ThreatloomError
from threatloom.read import download, find_sources, limits


def test_a_folder_gives_its_reports_in_order(tmp_path):
    for name in (
        "b.TXT",
        "a.html",
        "a_files/frame.html",
        "sub/c.md",
        ".x.txt",
        "~$d.docx",
        "e.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Copper Heron returned.")
    sources = pickle.loads(pickle.dumps(find_sources([str(tmp_path)])))
    assert [source.read().report.source for source in sources] == ["a.html", "b.TXT", "c.md"]


def test_a_bad_path_fails_only_when_it_is_read(tmp_path):
    missing, empty = find_sources([str(tmp_path / "gone.pdf"), str(tmp_path)])
    with pytest.raises(ThreatloomError, match=r"gone\.pdf: cannot read: No such file"):
        missing.read()
    with pytest.raises(ThreatloomError, match="holds no report"):
        empty.read()


def test_standard_input_may_be_any_format(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(make_pdf(column(["Heron"])))))
    assert find_sources(["-"])[0].read().report.text == "Heron"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        route = self.path.partition("?")[0]
        moves = {"/moved": "/report", "/loop": "/loop"}
        moves["/inward"] = f"http://localhost:{self.server.server_port}/report"
        self.send_response(302 if route in moves else 404 if route == "/gone" else 200)
        self.send_header("Location", moves.get(route, ""))
        self.end_headers()
        with suppress(OSError):
            while route == "/slow" and not self.server.done.wait(0.05):
                self.wfile.write(b"a")
            self.wfile.write(b"a" * 3_000_000 if route == "/huge" else make_pdf(column(["Heron"])))

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.done = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.done.set()
        server.shutdown()


def test_a_url_is_read_and_its_secrets_are_not_kept(site):
    (source,) = find_sources([f"http://me:secret@{site}/moved?token=secret"])
    report = source.read().report
    assert (report.text, report.source, source.stem) == ("Heron", f"http://{site}/moved", "moved")


@pytest.mark.parametrize(
    ("route", "cause"),
    [("gone", "404"), ("loop", "redirects"), ("huge", "limit of 1 MB"), ("inward", "private")],
)
def test_a_download_is_bounded(site, monkeypatch, route, cause):
    monkeypatch.setattr(limits, "MAX_BYTES", limits.MEGABYTE)
    monkeypatch.setattr(download, "_is_local", lambda host: host == "localhost")
    with pytest.raises(ThreatloomError, match=cause):
        find_sources([f"http://{site}/{route}"])[0].read()


def test_a_download_that_never_ends_is_given_up(site, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_SECONDS", 0.5)
    with pytest.raises(ThreatloomError, match="did not arrive"):
        find_sources([f"http://{site}/slow"])[0].read()
