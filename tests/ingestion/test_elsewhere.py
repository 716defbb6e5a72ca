"""Ingest with real processes and servers, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import fsspec
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import workbench as wb
from tests.stores import assert_holds, assert_same, assert_same_diagnosis, sample_logs
from workbench.cli import app
from workbench.corpus import read_image
from workbench.corpus.store.opening import StoredSteps
from workbench.readers import registry

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/readers/fixtures"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            env={"AWS_EC2_METADATA_DISABLED": "true"},
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def logs(tmp_path):
    folder = sample_logs(tmp_path / "logs", 6, runs=48)
    for case in ("harbor", "claude-code", "mini-swe-agent", "webvoyager"):
        shutil.copytree(FIXTURES / case, folder / case)
    return folder


@posix_only
def test_killed_at_any_moment_the_store_is_whole_and_ingest_resumes(tmp_path):
    subprocess.run([sys.executable, "-m", "tests.ingestion.killing", tmp_path], cwd=ROOT, check=True)


def test_dask_workers_read_and_diagnose_as_one_process_does(client, logs, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.corpus.corpus.BATCH_STEPS", 300)
    loaded = wb.load(logs)
    with monkeypatch.context() as here:
        here.delattr("workbench.readers.walk.read_file")
        here.delattr(StoredSteps, "read")
        arguments = [str(logs), str(tmp_path / "store"), "--scheduler", client.scheduler.address]
        assert CliRunner().invoke(app, ["ingest", *arguments], catch_exceptions=False).exit_code == 0
        assert_same_diagnosis(wb.load(tmp_path / "store"), loaded)
    assert_holds(tmp_path / "store", loaded)


@pytest.fixture
def killed(tmp_path, monkeypatch):
    """Kills the first worker that comes to one of the logs. Gives a file that exists once it has."""
    marker, parent = tmp_path / "killed", os.getpid()

    def kill_once(file):
        if file.name == "03.jsonl" and os.getpid() != parent and not marker.exists():
            marker.touch()
            signal.raise_signal(signal.SIGKILL)
        return False

    monkeypatch.setattr(registry, "_registered", {})
    wb.register_reader("fatal", detect=kill_once, read=list)
    return marker


@posix_only
def test_a_dask_worker_killed_midway_changes_nothing(client, logs, tmp_path, killed):
    wb.ingest(logs, tmp_path / "store", client=client, diagnose=False)
    assert killed.exists()
    assert_holds(tmp_path / "store", wb.load(logs))


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """A SeaweedFS server of our own. Its address and keys reach the workers inside the file system."""
    ports = {}
    with ExitStack() as held:
        for name in ("master", "volume", "filer", "s3"):
            for flag in (f"{name}.port", f"{name}.port.grpc"):
                ports[flag] = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    flags = [f"-{flag}={port}" for flag, port in ports.items()]
    flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-master.telemetry=false", "-s3.port.iceberg=0"]
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    for name, value in (keys | {"AWS_ENDPOINT_URL": endpoint, "NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "test", "secret": "test"})
    (data := tmp_path / "weed").mkdir()
    command = [os.environ["WORKBENCH_TEST_WEED"], "server", f"-dir={data}", "-master.volumeSizeLimitMB=64"]
    with (
        (tmp_path / "weed.log").open("w") as log,
        subprocess.Popen([*command, *flags], stderr=log, cwd=data) as server,
    ):
        try:
            fs, deadline = fsspec.filesystem("s3"), time.monotonic() + 120
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                    break
                time.sleep(0.5)
            assert server.poll() is None, (tmp_path / "weed.log").read_text()[-2000:]
            fs.mkdir("team")
            yield fs
        finally:
            server.kill()


if os.environ.get("WORKBENCH_TEST_WEED"):  # The path of SeaweedFS's weed. The test also needs s3fs.

    def test_logs_and_store_on_s3_with_a_worker_killed(bucket, client, logs, killed):
        def upload(path):
            bucket.pipe_file(f"team/logs/{path.relative_to(logs)}", path.read_bytes())

        for path in filter(Path.is_file, logs.rglob("*")):
            upload(path)
        stored, expected = wb.ingest("s3://team/logs", "s3://team/store", client=client), wb.load(logs)
        assert killed.exists()
        assert_same(stored, expected)
        assert_same_diagnosis(wb.load("s3://team/store"), expected)
        picture = expected.steps["images"].explode().dropna().iloc[0]
        assert read_image(stored, picture) == read_image(expected, picture)

        manifest = bucket.cat_file("team/store/manifest.json")
        wb.ingest("s3://team/logs", "s3://team/store", diagnose=False)
        assert bucket.cat_file("team/store/manifest.json") == manifest
        (logs / "00.jsonl").write_bytes((logs / "01.jsonl").read_bytes())
        upload(logs / "00.jsonl")
        assert_same(wb.ingest("s3://team/logs", "s3://team/store", diagnose=False), wb.load(logs))
        expected.save("s3://team/saved")
        assert_same(wb.load("s3://team/saved"), expected)
