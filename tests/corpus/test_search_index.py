"""A store's search index gives the hits that reading its steps gives."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import workbench as wb
from tests.stores import assert_equal, chat
from tests.support import call, corpus, run, say, user
from workbench.corpus.corpus import steps_containing
from workbench.corpus.store import search_index
from workbench.corpus.store.opening import StoredSteps

STORED = Path(__file__).parents[1] / "stored"
SAID = [
    "Gift CARD",
    "ΟΔΟΣ οδός",
    "Ошибка",
    "STRAẞE",
    "İstanbul ılık",
    "3 \u212a, \u017feat",
    "错误 😀",
    "a.b [x]\\\n",
    "",
]
ASKED = ["gift card", "οδοσ", "ς", "оШИБ", "straße", "strasse", "istanbul", "İ", "I", "3 k", "SEAT", "\u017f"]
ASKED += ["误 😀", "a.b", ".", "[X]\\\n", " ", "look", '"id": 7', "lookno", "nowhere"]


@pytest.fixture(autouse=True)
def every_store_is_large(monkeypatch):
    monkeypatch.setattr(search_index, "_FEWEST_STEPS", 0)


@pytest.fixture
def loaded():
    trials = (
        run(f"r{n}", user("Shared"), say(said), call("look", {"id": n}, said or None), task_id=f"t{n % 2}")
        for n, said in enumerate(SAID * 2)
    )
    return corpus(*trials, run("empty"))


def assert_finds_the_same(opened, loaded, texts):
    for text in texts:
        assert_equal(steps_containing(opened, text), steps_containing(loaded, text), text)


def test_it_finds_the_same_in_any_script_without_reading_a_step(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.corpus.store.parts._GROUP_BYTES", 3_000)
    monkeypatch.setattr("workbench.corpus.store.parts._PART_BYTES", 4_000)
    loaded.save(tmp_path)
    opened, some = wb.load(tmp_path), loaded.runs["run_id"].tolist()[::-2]
    assert len(list(tmp_path.glob("search/*"))) > 1
    for text, case in (("gift card", False), ("gift card", True), ("CARD", True), ("nowhere", False)):
        assert_equal(opened.search(text, case=case), loaded.search(text, case=case), text)
    assert_finds_the_same(opened, loaded, ["", "\0", "look\0"])
    monkeypatch.delattr(StoredSteps, "read")
    assert_finds_the_same(opened, loaded, ASKED)
    assert_finds_the_same(opened.filter(some), loaded.filter(some), ["shared", "seat"])


def test_it_knows_every_character_that_is_another_case_of_an_ascii_letter():
    codes = [*range(128, 0xD800), *range(0xE000, 0x20000)]
    others = pa.array(map(chr, codes))
    alike = others.filter(pc.match_substring_regex(others, r"[\x00-\x7f]", ignore_case=True))
    assert set(alike.to_pylist()) == set(search_index._LIKE_ASCII)


@pytest.mark.parametrize(
    "damage",
    [
        None,
        lambda old: b"",
        lambda old: old[:-9],
        lambda old: old[:600] + bytes(300) + old[900:],
        lambda old: old.replace(b"folded", b"fooled"),
    ],
)
def test_a_missing_or_damaged_file_changes_no_hit_and_is_made_anew(loaded, tmp_path, damage):
    loaded.save(tmp_path)
    (file,) = tmp_path.glob("search/*")
    sound = file.read_bytes()
    file.write_bytes(damage(sound)) if damage else file.unlink()
    assert_finds_the_same(wb.load(tmp_path), loaded, ["shared", "seat"])
    assert file.read_bytes() == sound


def test_a_store_is_saved_and_searched_although_its_index_cannot_be_written(loaded, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(search_index, "_write_file", full_disk)
    loaded.save(tmp_path)
    assert_finds_the_same(wb.load(tmp_path), loaded, ["shared"])


def test_it_follows_the_store_as_that_grows_and_is_pruned(tmp_path, monkeypatch):
    logs, store = tmp_path / "logs", tmp_path / "store"
    logs.mkdir()
    (logs / "a.jsonl").write_text(chat("a", "Refunded."))
    early = wb.ingest(logs, store, diagnose=False)
    (logs / "b.jsonl").write_text(chat("b", "No refund."))
    wb.ingest(logs, store, diagnose=False)
    assert len(list(store.glob("search/*"))) == 2
    monkeypatch.delattr(StoredSteps, "read")
    assert steps_containing(wb.ingest(logs, store, diagnose=False), "refund")["run_id"].tolist() == ["a", "b"]
    assert steps_containing(early, "refund")["run_id"].tolist() == ["a"]
    (logs / "a.jsonl").unlink()
    pruned = wb.ingest(logs, store, diagnose=False, prune=True)
    assert steps_containing(pruned, "refund")["run_id"].tolist() == ["b"]
    assert len(list(store.glob("search/*"))) == 1


@pytest.mark.parametrize("specimen", [None, "search-index-v1"])
def test_a_store_of_the_first_release_gains_an_index_and_is_otherwise_unchanged(
    tmp_path, monkeypatch, specimen
):
    store = shutil.copytree(STORED / "store-v1", tmp_path / "store")
    if specimen:
        shutil.copytree(STORED / specimen, store / "search")
    files = {path: path.read_bytes() for path in store.rglob("*.*")}
    expected = wb.load(store).search("PLAÎT", regex=True)[["run_id", "step", "kind"]]
    monkeypatch.delattr(StoredSteps, "read")
    assert len(expected)
    assert_equal(steps_containing(wb.load(store), "PLAÎT"), expected, "hits")
    assert all(path.read_bytes() == data for path, data in files.items())
    assert len(list(store.glob("search/*"))) == 1
