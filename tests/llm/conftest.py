import os

import pytest

import workbench as wb
from tests.llm.server import Server


@pytest.fixture(autouse=True)
def no_ambient_endpoint(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "WORKBENCH_JUDGE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def own_cache_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "user-cache")


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """The server speaks plain HTTP, and each client would spend 30 ms reading the system's bundle."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def make_judge(server, tmp_path):
    def make(**options):
        usual = {"base_url": server.url, "cache": tmp_path / "cache", "retries": 0, "concurrency": 1}
        return wb.Judge("scripted", **usual | options)

    return make


@pytest.fixture
def judge(make_judge):
    return make_judge()
