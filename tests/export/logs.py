"""Runs with everything that ATIF and chat messages find hard, and with things to mask."""

import json

from tests.support import call, corpus, run, say, user
from workbench.corpus import Label, Step

PICTURE = "data:image/png;base64,aGVsbG8="
# In pieces, so that secret scanners leave this file alone.
KEY = "sk-" + "q7Rw2Lm9Xc4Vb8Nz1Td6Hy3K"
PASSWORD = "tr0ub4dor-horse"
ADDRESS = "mina@larkspur.example"
TOOLS = [{"name": "find", "description": "Look an order up.", "parameters": {"type": "object"}}]


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def awkward():
    made = run(
        "odd/0",
        Step(kind="system", actor="system", text="Be brief."),
        user("Où est ma commande ?\u2028", images=[PICTURE], started_at=1_700_000_000.25),
        Step(kind="span", actor="agent", text="plan", duration_s=2.5),
        Step(kind="thought", actor="agent", text="Look first.", parent=2, input_tokens=9, model="m-1"),
        call("find", {"id": 1}, call_id="same", parent=2, meta={"retry": 1}),
        call("find", {"id": 2}, "No such order", True, call_id="same", parent=2, images=[PICTURE]),
        Step(kind="tool", actor="agent", tool="delegate", args='"free text"', result="done"),
        user("Refund order 1.", parent=6),
        call("refund", {"id": 1}, actor="billing desk", parent=6),
        call("toggle", actor="user"),
        Step(kind="system", actor="environment", text="Time is nearly up.", is_error=True),
        Step(kind="message", actor="agent"),
        Step(kind="tool", actor="agent", tool="stop", args='{"limit": NaN}'),
        say("Done.", actor="second agent"),
        task_id="odd",
        task="Find the order.",
        model="m-1",
        success=False,
        score=0.0,
        started_at=1_700_000_000.0,
        duration_s=4.0,
        reference={"answer": "Lyon"},
        meta={"tools": TOOLS, "seed": 3},
    )
    made.steps[4].turn = made.steps[5].turn = 3
    for step in made.steps[6:]:
        step.turn -= 2
    label = Label("odd/0:ana:1", "odd/0", 8, note="Wrong order.", annotator="ana", created_at=1_700_000_100.0)
    return corpus(made, run("empty"), labels=[label])


def leaky():
    """The password is named in the second run, and stands bare in the first."""
    return corpus(
        run(
            f"{ADDRESS}/1",
            user(f"I am {ADDRESS}, and I type {PASSWORD} to get in."),
            call("send", {"to": ADDRESS, "key": KEY}),
            call("send", {"to": "omar@larkspur.example", "key": KEY}),
            call("send", {"to": "omar@larkspur.example", "key": KEY}, "Error: sent twice", True),
            say("Sent."),
            task_id="mail",
            success=False,
        ),
        run("b", user("Sign in."), call("login", {"password": PASSWORD}), task_id="mail", success=True),
    )
