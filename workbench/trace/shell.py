"""What a shell command does, judged from its text. Nothing here runs it."""

import re
from functools import lru_cache

from workbench.trace.effects import Effect, classes
from workbench.trace.paths import file_name, is_test_file, patched_files

NO_COMMAND = "empty command"
WAIT = "wait for output"
IDLE = (NO_COMMAND, WAIT)
"""The names of calls that run nothing."""


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEST_RUNNERS = "pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest nosetests bats"
_PROGRAMS = classes(
    ("search", False, "grep egrep fgrep rg ag ack find fd locate ls tree which whereis type dir"),
    ("read", False, "cat head tail less more nl sed awk wc diff cmp file stat du df pwd od xxd hexdump bat"),
    ("read", False, "strings jq cut sort uniq tr ps top env printenv whoami id uname date man curl objdump"),
    ("read", False, "readelf md5sum sha256sum netstat ss lsof free nproc readlink realpath"),
    ("edit", True, "rm rmdir mv cp mkdir touch ln chmod chown tee patch apply_patch truncate dd rsync"),
    ("edit", True, "vi vim nano ed edit create insert shred"),
    ("test", False, _TEST_RUNNERS),
    ("execute", True, "make cmake gcc g++ cc clang rustc javac tar unzip gunzip wget kill pkill killall"),
    ("execute", True, "systemctl service useradd mount ssh-keygen configure"),
    ("finish", False, "submit"),
)
_SUBCOMMANDS = classes(
    ("search", False, "grep search ls-files list ls"),
    ("read", False, "status log diff show blame branch reflog rev-parse remote get describe ps logs info"),
    ("read", False, "inspect freeze view cat-file fsck"),
    ("edit", True, "apply checkout restore reset revert rm mv clean stash merge rebase cherry-pick"),
    ("test", False, "test"),
    ("execute", False, "run exec"),
)
_TAKES_SUBCOMMAND = _names(
    "git pip pip3 npm yarn pnpm cargo go apt apt-get conda docker kubectl uv poetry mvn gradle dotnet"
)
TASK_RUNNERS = _names("mise just task mix bun deno rake bazel swift")
_WRAPPERS = _names("sudo time timeout nohup xargs npx exec command do then else if while ! env")
_OPTION_OR_NUMBER = re.compile(r"[-{]|[\d.]*\d[smhd]?(?!\w)")
_FILLERS = _names("cd echo printf export set source . : true sleep done fi for [ [[ test } exit")
_INTERPRETER = re.compile(r"(?:python|pypy)[\d.]*|node|ruby|perl|bash|sh|Rscript|php")
# Some commands are judged by the whole line, so reading a generated script to its end would be quadratic.
_COMMANDS_READ = 200
_WEIGHT = {"read": 1, "search": 2, "execute": 3, "test": 4, "edit": 5, "finish": 6}

# One pass, so that a quote inside a here-document, or a separator inside quotes, is just text.
_TOKEN = re.compile(
    r"""<<-?\ *['"]?(?P<tag>\w+)['"]?
      | \d?>&[\d-] | &?\d?>>? | && | \|\| | [;|&\n()]
      | \#[^\n]*
      | (?:[^\s;|&<>()'"\\]++ | \\. | '[^']*+' | "(?:[^"\\]++|\\.)*+")++""",
    re.VERBOSE | re.DOTALL,
)
_SEPARATORS = frozenset(["&&", "||", ";", "|", "&", "\n", "(", ")"])
_FILE = re.compile(r"[\w./~@+-]*(?:/[\w.@+-]*\w|\w\.[A-Za-z]\w{0,7})")
_SCRIPT_WRITES = re.compile(r"""open\([^()\n]{1,200},\s*['"][wa]b?['"]|\.write_text\(|writeFileSync\(""")
_SCRIPT_FILE = re.compile(r"""(?:open\(|Path\(|(?:path|file|name) = )['"]([\w./-]+\.\w+)['"]""")
_PROGRAM_NAME = re.compile(r"[\w$][\w.+-]*|.*bin/test", re.ASCII)
_SUITE = re.compile(
    rf"\b(?:{'|'.join(_TEST_RUNNERS.split())})|run_?tests|bin/test"
    rf"|\b(?:{'|'.join(sorted(_TAKES_SUBCOMMAND))}|npm run|gradlew|make|django|manage\.py|setup\.py) test"
)
_SPEAKER = re.compile(r"(?:/\S*/)?(?:(?P<shell>(?:ba|z|da)?sh)|(?P<program>[\w.+-]+)):")
_RAISED = re.compile(r"[\w.]*(?:Error|Exception)\b")
_HANDS_IN = re.compile(r"[A-Z_]{0,60}(?:SUBMIT|FINAL_OUTPUT|TASK_COMPLETE)[A-Z_]{0,60}")


def starts_test_runner(line: str) -> bool:
    """Whether a line runs a project's tests, rather than a script that is only named like one."""
    return _SUITE.search(line) is not None


def read_command(line: str) -> Effect:
    """Class a command line by its weightiest part: ``cd src && ls && pytest`` is a test."""
    parts = parts_of(line)
    working = _working(parts)
    if not working:
        idle = all(part.name in (":", "true") for part in parts)
        return Effect("execute", False, NO_COMMAND if idle else parts[0].name, command=line)
    main = max(working, key=lambda part: _WEIGHT[part.kind])
    return Effect(
        main.kind,
        # Staging files in order to hand them in changes nothing that is judged.
        main.kind != "finish" and any(part.changes_state for part in working),
        main.name,
        tuple(path for part in working for path in part.reads),
        tuple(path for part in working for path in part.writes),
        next((part.name for part in reversed(working) if part.kind in ("execute", "test")), None),
        line,
    )


@lru_cache(maxsize=256)  # Several detectors ask which part of a line failed.
def parts_of(line: str) -> tuple[Effect, ...]:
    """The class of each simple command of a line, in order."""
    return tuple(_read_part(words, outputs, line) for words, outputs in simple_commands(line))


def failed_part(line: str, error: str) -> Effect | None:
    """The part of a command line that gave this error, or None where the line and the error leave it open."""
    parts = parts_of(line)
    speaker = _SPEAKER.match(error)
    if speaker and speaker["shell"]:
        # The shell objected, so the program that it names, if any, never started.
        return next((part for part in parts if f" {part.name.split()[0]}:" in f"{error}:"), None)
    working, words = _working(parts), error.lower().split()
    programs = [part for part in working if part.kind in ("execute", "test")]
    # Filters and file commands sign their errors, so an unsigned one is from a program that was run.
    for suspects in (
        [part for part in parts if speaker and part.name.split()[0] == speaker["program"]],
        [part for part in working if " " in part.name and part.name.split()[1] in words],
        [part for part in working if part.name == "git commit" and "pre-commit" in words],
        [part for part in programs if part.kind == "test" and "FAIL" in error],
        [part for part in programs if not part.changes_state and _RAISED.match(error)],
        programs or working,
    ):
        if len({part.name for part in suspects}) == 1:
            return suspects[-1]
    return None


def _working(parts: tuple[Effect, ...]) -> list[Effect]:
    return [part for part in parts if part.name not in _FILLERS or part.kind != "execute"]


def rewritten_files(script: str) -> tuple[str, ...]:
    """The files that a script names, if it writes any."""
    return tuple(dict.fromkeys(_SCRIPT_FILE.findall(script))) if _SCRIPT_WRITES.search(script) else ()


def simple_commands(line: str) -> list[tuple[list[str], list[str]]]:
    """Split a line into commands, each as its words and the files that its output is sent to."""
    commands: list[tuple[list[str], list[str]]] = [([], [])]
    position, here_tag, redirected = 0, None, False
    while len(commands) <= _COMMANDS_READ and (match := _TOKEN.search(line, position)):
        token, position = match[0], match.end()
        if token in _SEPARATORS:
            commands.append(([], []))
            if here_tag and token == "\n":
                end = line.find(f"\n{here_tag}", position - 1)
                position, here_tag = len(line) if end < 0 else end + len(here_tag) + 1, None
        elif match["tag"]:
            here_tag = match["tag"]
        elif token[-1] == ">":
            redirected = True
        elif token[0] != "#" and ">&" not in token[:3] and token != "\\\n":
            commands[-1][redirected].append(token.strip("'\""))
            redirected = False
    return [command for command in commands if command[0]]


def _read_part(words: list[str], outputs: list[str], line: str) -> Effect:
    program, rest = unwrapped(words)
    kind, changes, name = _effect(program, rest)
    if program not in _FILLERS and not _PROGRAM_NAME.fullmatch(program):
        name = "garbled command"
    files = tuple(word for word in rest if len(word) < 300 and word[:1] != "-" and _FILE.fullmatch(word))
    saved = tuple(path for path in outputs if not path.startswith("/dev/"))
    if saved and (kind in ("read", "search") or program in _FILLERS):
        return Effect("edit", True, name, files, saved)
    if kind == "edit":
        files = files[-1:] if program in ("cp", "ln", "sed") else files
        return Effect(kind, True, name, (), files or patched_files(line))
    if kind == "execute" and not files and _INTERPRETER.fullmatch(program) and _SCRIPT_WRITES.search(line):
        return Effect("edit", True, name, (), rewritten_files(line))
    return Effect(kind, changes or bool(saved), name, files, saved)


def unwrapped(words: list[str]) -> tuple[str, list[str]]:
    """The program and its arguments, without ``sudo``, ``timeout 5`` or ``NAME=value`` in front."""
    for position, word in enumerate(words):
        if word and word not in _WRAPPERS and "=" not in word and not _OPTION_OR_NUMBER.match(word):
            rest = words[position + 1 :]
            while word == "git" and rest[:1] in (["-C"], ["-c"]):
                rest = rest[2:]
            # A project's bin/test is not the shell's own test.
            name = word.removeprefix("./") if word.endswith("bin/test") else file_name(word)
            return name[-40:] or word[:40], rest
    return "env" if words == ["env"] else "true", []


def _effect(program: str, rest: list[str]) -> tuple[str, bool, str]:
    if _INTERPRETER.fullmatch(program) and len(rest) > 1 and rest[0] == "-m":
        program, rest = rest[1], rest[2:]
    operands = [word for word in rest if word[:1] != "-"][:2]
    if program in _TAKES_SUBCOMMAND and operands:
        subcommand = (
            operands[-1] if operands[0] == "run" and operands[-1] in ("test", "pytest") else operands[0]
        )
        effect = _PROGRAMS["pytest"] if subcommand == "pytest" else _SUBCOMMANDS.get(subcommand)
        return *(effect or ("execute", True)), f"{program} {subcommand[:20]}"
    if program in ("sed", "perl") and any(word.startswith(("-i", "-pi", "--in-place")) for word in rest):
        return "edit", True, program
    if program == "find" and "-delete" in rest:
        return "edit", True, program
    if program == "echo" and operands and _HANDS_IN.fullmatch(operands[0]):
        return "finish", False, "submit"
    if _runs_tests(program, operands):
        return "test", False, program
    if program == "curl" and not {"POST", "PUT", "DELETE", "PATCH", "-d", "-o", "-O"}.isdisjoint(rest):
        return "execute", True, program
    return *_PROGRAMS.get(program, ("execute", False)), program


def _runs_tests(program: str, operands: list[str]) -> bool:
    if program == "make" or _INTERPRETER.fullmatch(program):
        return any(word == "check" or (len(word) < 300 and is_test_file(word)) for word in operands)
    if program in TASK_RUNNERS:
        return any(word.partition(":")[0] == "test" for word in operands)
    return program != "test" and is_test_file(program)
