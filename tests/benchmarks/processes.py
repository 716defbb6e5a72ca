"""Measuring Python code in a process of its own, with every process that it starts."""

import json
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class Measured(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float
    said: Any
    """The last line that it printed, read as JSON."""


def measured(code, *arguments, python=sys.executable, is_shown=False):
    """Memory is the sum over the processes, sampled, or the highest that the first reached.

    ``is_shown`` lets what it prints through at once.
    """
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        command = [python, "-c", code, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=None if is_shown else output, env=environment)
        ending = os.pidfd_open(process.pid)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, _resident(process.pid), highest_resident(process.pid))
            select.select([ending], [], [], 0.3)  # A sleep would add to the time on the clock.
        os.close(ending)
        process.returncode, usage = os.waitstatus_to_exitcode(ended[1]), ended[2]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, code)
        output.seek(0)
        said = json.loads(output.read().strip().rpartition("\n")[2] or "null")
    return Measured(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak / 1e6, said)


def highest_resident(pid):
    """Linux only. ``ru_maxrss`` will not do, since a process inherits that of its parent."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def _resident(pid):
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            total += process.memory_info().rss
    return total


def row(work, figure, detail=""):
    print(f"| {work} | {figure:.2f} | {detail} |", flush=True)
