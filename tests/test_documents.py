from pathlib import Path

import pytest

import workbench as wb
from workbench.comparison.gate.settings import read_settings
from workbench.documents import NewerVersionError, parse_yaml, refuse_newer
from workbench.errors import WorkbenchError
from workbench.files import drafting
from workbench.llm.cause_list import read_causes


def test_values_stay_as_typed_and_keep_their_lines():
    assert parse_yaml("a: &x {b: no}\nc:\n  <<: *x\n  d: [1.10]", "f")[0]["c"] == {"b": "no", "d": ["1.10"]}
    assert parse_yaml("a: 1\nc:\n  - x\n  - y", "f")[1]["c", 1] == 4


def test_a_null_that_a_script_wrote_is_no_value(tmp_path):
    (path := tmp_path / "causes.yaml").write_text("- {name: 'null', id: null, lesson: ~, runs: [null]}")
    assert read_causes(path) == [("null", "null", "agent", "", "", ["null"])]


@pytest.mark.parametrize(
    ("text", "cause"), [("# To do\n", "is empty"), ("```yaml\nname: desk\n```\n", "Markdown code block")]
)
def test_a_typed_file_is_refused_by_its_cause(tmp_path, text, cause):
    (path := tmp_path / "desk.yaml").write_text(text)
    with pytest.raises(WorkbenchError, match=cause):
        wb.load_taxonomy(path)


def test_a_name_that_starts_with_a_tilde_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("~$rules.yaml").write_text("rules: [{name: keep, when: {tool: shred}, never: true}]")
    Path("gate.yaml").write_text("rules: ~$rules.yaml")
    assert len(wb.Rules("~$rules.yaml")) == len(read_settings(Path("gate.yaml")).rules) == 1


@pytest.mark.parametrize(
    "text",
    [
        "[" * 500_000,
        "{a: " * 200_000,
        "- " * 400_000,
        "? " * 400_000,
        "a: &a [*a]",
        "".join(f"k{n}: &a{n} [{f'*a{n - 1}' if n else ''}]\n" for n in range(60)),
    ],
    ids=range(6),
)
def test_deep_yaml_is_refused(text):
    with pytest.raises(WorkbenchError, match=r"f, line \d+: this is nested too deeply"):
        parse_yaml(text, "f")


def test_only_later_versions_are_refused_as_newer():
    for version in (2, "2", 1.5, "1.0.1", "9" * 5_000):
        with pytest.raises(NewerVersionError, match="Upgrade"):
            refuse_newer("f", version, 1)
    assert [refuse_newer("f", version, 2) for version in (1, 2, "2.0", None, "x")] == [None] * 5


def test_a_draft_has_the_permissions_of_any_new_folder_and_is_removed(tmp_path):
    (usual := tmp_path / "usual").mkdir()
    with drafting(tmp_path / "report.html") as draft:
        draft.write_text("x")
        assert draft.parent.stat().st_mode == usual.stat().st_mode
    assert list(tmp_path.iterdir()) == [usual]
