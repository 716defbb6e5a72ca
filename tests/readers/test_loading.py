"""Sources, copies, ids, untidy files and limits, whatever the format."""

import gc
import gzip
import json
import os
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pytest

import workbench as wb
from workbench.readers import registry
from workbench.readers.compression import zstd
from workbench.readers.parsing import JsonContent

FIXTURES = Path(__file__).parent / "fixtures"
JOB = FIXTURES / "harbor/job"


def chat(text, **fields):
    return json.dumps({"messages": [{"role": "user", "content": text}], **fields}) + "\n"


def folder(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.jsonl").write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path


def messages(corpus):
    return corpus.problems[["level", "message"]].agg(": ".join, axis=1).tolist()


def test_run_ids_never_change():
    """Users' labels hang on these."""
    cases = ["tau-bench/labelled", "who-and-when/two-teams", "tau2/results.json", "atif/continued"]
    cases += ["atif/embedded.jsonl", "openai-chat/untidy-calls.jsonl", "openai-chat/exchanges.jsonl"]
    assert [wb.load(FIXTURES / case).runs["run_id"][0] for case in cases] == [
        "retail-4-t0-cb4098a9",
        "9f2c41d0-2ebf3d32",
        "phones-0-t0-2cc732a8",
        "demo-7078de89",
        "lamp-t2-1e97f018",
        "007-5419c54f",
        "chat-c0607ebc",
    ]


def test_a_folder_mixes_formats_and_lists_what_it_skips(tmp_path):
    shutil.copytree(JOB / "build__a1", folder(tmp_path, a=chat("Hi"), empty="", other='{"x": 1}') / "trial")
    (tmp_path / "broken.json").write_text('{\n "messages": [\n')
    (tmp_path / "broken.jsonl.gz").write_text("not gzip")
    (tmp_path / "broken.zip").write_text("not a zip")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    corpus = wb.load(tmp_path)
    assert corpus.runs["format"].tolist() == ["openai-chat", "harbor"]
    skipped = ["broken.json", "broken.jsonl.gz", "broken.zip", "empty.jsonl", "other.jsonl", "pipe"]
    assert sorted(corpus.problems["source"]) == skipped
    assert wb.load(tmp_path, format="harbor").runs["format"].tolist() == ["harbor"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("no/such/folder", "nothing at"),
        ("no*match", "nothing at"),
        ([], "empty"),
        (3, "Cannot load 3"),
        ("odd://x", "odd"),
    ],
)
def test_a_source_that_is_not_there(source, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.load(source)


def test_nothing_readable_names_the_files(tmp_path):
    with pytest.raises(wb.WorkbenchError, match=r"a\.jsonl: No reader knows records with the fields x"):
        wb.load(folder(tmp_path, a='{"x": 1}'))


def test_a_copy_in_another_file_loads_once_but_repeats_are_numbered(tmp_path):
    twice = chat("Hi", run_id="r") * 2
    corpus = wb.load(folder(tmp_path, a=twice, b=twice))
    assert corpus.runs["run_id"].tolist() == ["r", "r#2"]
    assert messages(corpus) == ["warning: Loaded once: 2 runs also in a.jsonl."]


def test_different_runs_are_never_merged(tmp_path):
    files = {"a": chat("Hi", run_id="r"), "b": chat("Bye", run_id="r"), "c": chat("Same", model="x")}
    corpus = wb.load(folder(tmp_path, **files, d=chat("Same", model="y")))
    assert corpus.runs["run_id"].nunique() == 4
    assert "r" not in set(corpus.runs["run_id"])


def test_groups_keep_their_own_copy_of_a_run():
    runs = wb.load({"v1": JOB / "build__a1", "v2": [JOB / "build__a1"]}).runs
    assert runs[["group", "run_id"]].values.tolist() == [["v1", "build__a1"], ["v2", "build__a1#2"]]


def test_listed_files_still_claim_their_companions():
    assert len(wb.load(sorted(JOB.rglob("*.json"), reverse=True))) == len(wb.load(JOB / "**/*.json")) == 5


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_read_as_folders(tmp_path, kind):
    corpus = wb.load(shutil.make_archive(tmp_path / "job", kind, JOB))
    assert corpus.steps.equals(wb.load(JOB).steps)


def test_zstandard_and_utf_16(tmp_path):
    (tmp_path / "a.jsonl.zst").write_bytes(zstd.compress((chat("a") + chat("b")).encode()))
    corpus = wb.load(folder(tmp_path, b=(chat("c") + chat("d")).encode("utf-16")))
    assert corpus.runs["task"].tolist() == ["a", "b", "c", "d"]


def test_fsspec_urls(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.put(str(JOB), "/readers/job", recursive=True)
    try:
        assert wb.load("memory://readers/job").runs.equals(wb.load(JOB).runs)
    finally:
        memory.rm("/readers", recursive=True)

    shutil.make_archive(tmp_path / "job", "zip", JOB)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert len(wb.load(f"http://127.0.0.1:{server.server_port}/job.zip?key=1")) == 5
            with pytest.raises(wb.WorkbenchError, match=r"absent\.json"):
                wb.load(f"http://127.0.0.1:{server.server_port}/absent.json")
        finally:
            server.shutdown()


def test_bad_lines_cost_only_themselves(tmp_path):
    lines = [
        '{"cut": \n',
        chat("half \ud83d", reward=float("nan")),
        "oops\n",
        chat("東京"),
        chat("running")[:20],
    ]
    corpus = wb.load(folder(tmp_path, a="".join(lines)))
    assert corpus.runs["task"].tolist()[-1:] == ["東京"]
    corpus = wb.load(folder(tmp_path, a="".join(lines[1:])))
    assert corpus.runs["task"].tolist() == ["half \ufffd", "東京"]
    assert corpus.runs["success"].isna().all()
    assert corpus.problems[["line", "level"]].values.tolist() == [[2, "skipped"], [4, "warning"]]


def test_long_files_are_read_to_the_end_and_parsed_once(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(
        "workbench.readers.parsing._decode", lambda text: parsed.append(text) or json.loads(text)
    )
    assert len(wb.load(folder(tmp_path, a="".join(chat(str(n)) for n in range(2100))))) == 2100
    assert len(parsed) == 2100


def test_indented_documents_one_after_another(tmp_path):
    text = "".join(json.dumps(json.loads(chat(word)), indent=2) + "\n" for word in "ab")
    assert wb.load(folder(tmp_path, a=text)).runs["task"].tolist() == ["a", "b"]


def test_limits_are_named_and_can_be_raised(tmp_path):
    deep = chat("Hi", extra="@").replace('"@"', "[" * 300 + "]" * 300)
    folder(tmp_path, deep=deep, endless="[" * 100_000, large=chat("x" * 3_000_000))
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "large.jsonl", "large.jsonl")
    (tmp_path / "large.jsonl.gz").write_bytes(gzip.compress(chat("x" * 1000).encode() * 3000))
    tar = shutil.make_archive(tmp_path / "large", "gztar", tmp_path, "large.jsonl")
    for name, limit in [
        ("deep.jsonl", {"max_depth": 200}),
        ("endless.jsonl", {"max_depth": 200}),
        ("large.jsonl", {"max_record_mb": 1}),
        ("large.zip", {"max_unpacked_mb": 1}),
        ("large.jsonl.gz", {"max_unpacked_mb": 1}),
        (tar, {"max_unpacked_mb": 1}),
    ]:
        with pytest.raises(wb.WorkbenchError, match=f"limit {next(iter(limit))}="):
            wb.load(tmp_path / name, **limit)
    assert len(wb.load(tmp_path / "deep.jsonl", max_depth=400)) == 1


def test_a_reader_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})

    def read(file):
        title, *moves = file.text.splitlines()
        steps = [dict(zip(("tool", "result"), move.split(" -> "), strict=True)) for move in moves]
        yield {"task_id": title.removeprefix("GAME "), "success": True, "steps": steps}

    wb.register_reader("game", detect=lambda file: file.data.startswith(b"GAME"), read=read)
    (tmp_path / "a.log").write_text("GAME maze\nleft -> wall\nright -> exit\n")
    (tmp_path / "b.log").write_text("GAME bad\nno arrow\n")
    corpus = wb.load(tmp_path)
    assert corpus.runs[["format", "task_id", "success", "n_tool_calls"]].values.tolist() == [
        ["game", "maze", True, 2]
    ]
    assert "Your reader 'game' raised ValueError" in corpus.problems["message"].item()


def test_a_files_parsed_content_is_freed_without_the_cycle_collector(tmp_path):
    def alive():
        return sum(isinstance(each, JsonContent) for each in gc.get_objects())

    (tmp_path / "chat.json").write_text('{"messages": [{"role": "user", "content": "Hi"}]}')
    gc.disable()
    try:
        before = alive()
        wb.load(tmp_path)
        assert alive() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("pattern", ["", "**"])
def test_a_labels_folder_among_the_logs_is_passed_over(tmp_path, pattern):
    folder(tmp_path, **{"night-20260101-0123456789ab": chat("Named like a file of labels.")})
    stored, labels = Path(__file__).parents[1] / "stored", tmp_path / "labels"
    for name in ("labels", "labels-v2", "study-keys", "behavior-answers-v1"):
        shutil.copytree(stored / name, labels, dirs_exist_ok=True)
    shutil.copytree(stored / "behavior", labels / "behaviors")
    shutil.copytree(stored / "regression-set", labels / "regression-sets")
    corpus = wb.load(tmp_path / pattern)
    assert (len(corpus.runs), len(corpus.problems)) == (1, 0)
