import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy.spatial import KDTree

import workbench as wb
from tests.patterns.desk import desk
from workbench.patterns import projection, umap_job
from workbench.views.charts import failure_map
from workbench.views.charts.theme import svg_of


def neighbours_agree(points):
    xy = points[["x", "y"]].to_numpy(dtype=float)
    patterns = points["pattern"].fillna("none").to_numpy()
    return (patterns[KDTree(xy).query(xy, 2)[1][:, 1]] == patterns).mean()


@pytest.mark.parametrize("n", [0, 1, 2, 3, 100_000])
def test_identical_signatures_get_places_of_their_own(n):
    points = projection.pca_points(np.eye(4, dtype=np.float32)[np.arange(n) // 3 % 4])
    assert len(np.unique(points, axis=0)) == n
    assert ((points >= 0) & (points <= 1)).all()


def test_pca_keeps_patterns_apart():
    found = wb.find_patterns(desk("loop", "sealed", "stale"))
    assert neighbours_agree(found.coordinates()) == 1
    assert len(found.coordinates(runs="all")) == 60
    with pytest.raises(wb.WorkbenchError, match="method must be"):
        found.coordinates(method="tsne")
    with pytest.raises(wb.WorkbenchError, match="runs must be"):
        found.coordinates(runs="passed")


def test_umap_is_worked_out_once_and_kept(found, monkeypatch):
    points = found.coordinates(method="umap")
    assert neighbours_agree(points) > 0.95
    assert not points.equals(found.coordinates())
    monkeypatch.setattr(umap_job, "_WORKER", None)
    assert points.equals(found.coordinates(method="umap"))


@pytest.fixture
def worker(tmp_path, monkeypatch):
    monkeypatch.setattr(umap_job, "_WORKER", tmp_path / "worker.py")
    return (tmp_path / "worker.py").write_text


def test_a_failed_umap_leaves_pca_standing(found, worker):
    worker("raise MemoryError('no room')")
    with pytest.warns(wb.WorkbenchWarning, match="no room"):
        assert found.coordinates(method="umap", runs="all").equals(found.coordinates(runs="all"))


def test_a_cancelled_umap_ends_and_calls_nobody(worker):
    worker("import time; time.sleep(600)")
    called = threading.Event()
    job = umap_job.UmapJob(lambda: np.eye(20, dtype=np.float32), lambda points: called.set())
    assert not called.wait(0.3)
    job.cancel()
    job.wait()
    assert not called.is_set()


def test_the_worker_ends_with_its_parent():
    sent = np.eye(20, dtype=np.float32).tobytes()
    command = [sys.executable, "-P", umap_job._WORKER, "20", "20", "0", "0.7"]
    ended = subprocess.run(command, input=sent, capture_output=True, timeout=120, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (1, b"", b"")


def test_the_chart_names_every_pattern(found):
    svg = svg_of(failure_map(found, method="pca"))
    assert all(name in svg for name in found.table["short_name"])


@pytest.mark.parametrize(
    ("color", "shown"),
    [
        ("success", "passed"),
        ("model", "desk-v2"),
        ("task_id", "other"),
        ("n_steps", "n_steps"),
        ("started_at", "started_at"),
        ("group", "unknown"),
    ],
)
def test_the_chart_is_coloured_by_any_column(found, color, shown):
    assert f">{shown}<" in svg_of(failure_map(found, color=color, method="pca", runs="all"))


def test_the_chart_says_what_is_wrong(found):
    assert "Every run passed" in svg_of(failure_map(wb.find_patterns(desk())))
    with pytest.raises(wb.WorkbenchError, match="Cannot colour by 'modle'"):
        failure_map(found, color="modle")
