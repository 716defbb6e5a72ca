"""Small runs for a judge to read."""

from tests.support import call, corpus, run, say, user


def refund(run_id, success=False, order="A-1", **fields):
    """Six steps. Its id is in its text, so no two runs share a prompt."""
    fields = {"task_id": f"task-{run_id}", "task": f"Refund order {order} for {run_id}."} | fields
    return run(
        run_id,
        user(f"I am {run_id}. Please refund {order}."),
        call("get_order", {"id": order}, '{"status": "pending"}'),
        say("It was delivered, so I can refund it."),
        call("issue_refund", {"id": order}, "Error: not delivered", error=True),
        say("Your refund is on its way."),
        user("Thanks."),
        success=success,
        **fields,
    )


def refunds(count):
    return corpus(*(refund(f"run-{number:02}") for number in range(count)))
