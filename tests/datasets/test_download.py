import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import IPython
import pytest

import workbench as wb
from workbench.datasets import catalogue, download

PATH = "Logs & more/run 1.json"
LOG = json.dumps({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]})


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server that stands in for GitHub, holding the one file of the corpus "tiny"."""
    served = tmp_path / "served/someone/logs/abc" / PATH
    served.parent.mkdir(parents=True)
    served.write_text(LOG)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    pin = {"bytes": len(LOG), "sha256": hashlib.sha256(LOG.encode()).hexdigest()}
    tiny = download.PublicCorpus(
        "tiny", "One run", 1, "MIT", "By someone", "someone/logs", "abc", {PATH: pin}
    )
    monkeypatch.setattr(catalogue, "public_corpora", lambda: {"tiny": tiny})
    monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def stop():
        server.shutdown()
        server.server_close()

    yield SimpleNamespace(served=served, kept=tmp_path / "data/tiny" / PATH, requests=requests, stop=stop)
    stop()


def test_downloads_once_and_shows_licence_credit_and_progress(host, capsys):
    assert wb.datasets.available()["on_disk"].tolist() == [True, False]
    corpus = wb.datasets.load("tiny")
    shown = capsys.readouterr().err
    assert (corpus.name, len(corpus), host.kept.read_text()) == ("tiny", 1, LOG)
    assert all(part in shown for part in ("By someone", "MIT licence", "100%"))
    assert wb.datasets.available()["on_disk"].all()
    wb.datasets.load("tiny")
    assert len(host.requests) == 1


def test_a_damaged_file_is_fetched_again(host):
    wb.datasets.load("tiny")
    host.kept.write_text(LOG[:20])
    assert len(wb.datasets.load("tiny")) == 1


def test_a_wrong_download_is_not_kept(host):
    host.served.write_text("<html>Log in</html>")
    with pytest.raises(wb.WorkbenchError, match="checksum"):
        wb.datasets.load("tiny")
    assert not list(host.kept.parent.iterdir())


def test_a_file_that_is_gone_gives_the_status(host):
    host.served.unlink()
    with pytest.raises(wb.WorkbenchError, match="HTTP 404"):
        wb.datasets.load("tiny")


def test_offline_names_the_remedies(host):
    host.stop()
    with pytest.raises(wb.WorkbenchError, match=r"no connection.*WORKBENCH_DATA.*sample"):
        wb.datasets.load("tiny")


def test_a_folder_that_cannot_be_written_is_named(host, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATA", str(host.served))
    with pytest.raises(wb.WorkbenchError, match="cannot be written"):
        wb.datasets.load("tiny")


def test_several_names_load_as_groups(host):
    runs = wb.datasets.load(["tiny", "sample"]).runs
    assert runs["group"].value_counts().to_dict() == {"sample": 240, "tiny": 1}


@pytest.mark.parametrize(("name", "remedy"), [("Tau_Airline", "'tau-airline'"), ("logs/", "wb.load")])
def test_an_unknown_name_gets_a_remedy(name, remedy):
    with pytest.raises(wb.WorkbenchError, match=f"no dataset.*{remedy}"):
        wb.datasets.load(name)


@pytest.mark.parametrize("name", ["tau-airline", "agentrx-retail", "who-and-when", "tau2"])
def test_public_corpora_load_from_a_folder_that_holds_them(name, outside_data, host, monkeypatch):
    stand_in = download.HOST
    monkeypatch.undo()
    monkeypatch.setattr(download, "HOST", stand_in)
    monkeypatch.setenv("WORKBENCH_DATA", str(outside_data / "corpora"))
    listed = wb.datasets.available().set_index("name").loc[name]
    assert listed["on_disk"]
    assert len(wb.datasets.load(name)) == listed["runs"]
    assert not host.requests


def test_in_a_notebook_the_credit_is_not_shown_as_an_error(host, capsys, monkeypatch):
    wb.datasets.load("tiny")
    capsys.readouterr()
    monkeypatch.setattr(IPython, "get_ipython", object)
    wb.datasets.load("tiny")
    shown = capsys.readouterr()
    assert ("MIT licence" in shown.out, shown.err) == (True, "")
