"""One conversation: the scripts of the customer and both agents, and the faults put into them."""

import json
from datetime import datetime
from random import Random
from typing import Any

from .shop import BILLING_TOOLS, COLOURS, DESK_TOOLS, Record, Shop, ToolError, product
from .tasks import Request, Task
from .transcript import Clock, Model, Transcript
from .wording import WORDS

# A fault's AgentRx category, and the kind of request it needs. A run gets at most one.
FAULTS = {
    "invented_card": ("invented_information", "refund"),
    "wrong_colour": ("misread_output", "exchange"),
    "malformed_address": ("invalid_invocation", "address"),
    "unconfirmed_cancel": ("plan_adherence", "keep"),
    "billing_ignored": ("misread_output", "late_return"),
    "request_dropped": ("intent_misalignment", "a second change"),
    "outage": ("system_failure", "a change"),
}
_TIMEOUT_S = 8


class Episode:
    """Plays a task once."""

    def __init__(self, task: Task, model: Model, trial: int, start: datetime, rng: Random) -> None:
        self.task, self.model, self.trial, self.rng = task, model, trial, rng
        self.key = f"{task.task_id}.{model.name}.{trial}"
        self.shop, self.clock = Shop(task.customer, task.orders), Clock(start)
        self.desk = Transcript("desk", self.key, DESK_TOOLS, model, self.clock, rng)
        self.facts = {**task.customer, "first_name": task.customer["name"].split()[0]}
        self.stop_reason: str | None = None
        # Leaving a request undone is a fault only where something should have been done.
        self.changes = [request for request in task.requests if request.action]
        chances = {request.kind for request in task.requests} | {"a change" for _ in self.changes}
        chances |= {"a second change" for request in task.requests[1:] if request.action}
        drawn = [name for name, (_, needs) in FAULTS.items() if needs in chances and self.slips(name)]
        self.fault = rng.choice(drawn) if drawn else None

    def play(self) -> Record:
        """The finished trajectory, graded on the shop's end state."""
        self.desk.hear("system", WORDS["desk_prompt"])
        self.identify()
        for position, request in enumerate(self.task.requests):
            self.facts |= _facts_of(request)
            if position and self.fault == "request_dropped":
                self.say("goodbye")
                self.blame(self.desk)
                self.stop_reason = "agent_closed"
            elif self.look_up(request):
                getattr(self, request.kind)(request)
            if self.stop_reason:
                break
        else:
            self.hear("thanks")
            self.say("goodbye")
        reference = self.task.grade(self.shop)
        self.desk.document["extra"] |= {
            "run_id": self.key,
            "task_id": self.task.task_id,
            "trial": self.trial,
            "reward": float(reference["grader"]["end_state_matches"]),
            "reference": reference,
            "stop_reason": self.stop_reason or "agent_closed",
            "simulated": True,
        }
        return self.desk.document

    def identify(self) -> None:
        asks = [self.line(f"ask_{request.kind}", **_facts_of(request)) for request in self.task.requests]
        opening = self.line("hello") + f" {self.line('also')} ".join([asks[0], *map(_lowered, asks[1:])])
        email = self.facts["email"]
        if self.chance(0.4):
            self.desk.hear("user", f"{opening} {self.line('sign_off')}")
        else:
            self.desk.hear("user", opening)
            self.say("which_email")
            if self.chance(0.15):
                old = f"{self.facts['first_name'].lower()}{self.rng.randint(10, 99)}@example.org"
                self.hear("my_email", email=old)
                self.call("find_customer", email=old)
                self.say("email_unknown")
                self.hear("other_email")
            else:
                self.hear("my_email")
        self.call("find_customer", email=email)
        self.call("list_orders", why="find_orders", customer_id=self.facts["customer_id"])

    def look_up(self, request: Request) -> bool:
        """Read the order, through any timeouts. False if it could not be read."""
        order_id = request.order["order_id"]
        down = self.fault == "outage" and request is self.changes[-1]
        timeouts = self.rng.randint(4, 6) if down else self.rng.choices([0, 1, 2], [87, 10, 3])[0]
        for attempt in range(timeouts):
            self.desk.call("get_order", {"order_id": order_id}, self.thought("retry" if attempt else "read"))
            self.clock.spend(_TIMEOUT_S)
            self.desk.observe(f"Error: order service timed out after {_TIMEOUT_S} s", is_error=True)
            if down and not attempt:
                self.blame(self.desk)
        if down:
            self.say("service_down")
            self.hear("let_down")
            self.stop_reason = "customer_left"
        else:
            self.call("get_order", why="retry" if timeouts else "read", order_id=order_id)
        return not down

    def refund(self, request: Request) -> None:
        self.confirm("offer_refund")
        billing = self.delegate(request)
        card = self.facts["card"]
        mistyped = card[:-2] + card[-1] + card[-2]
        if self.fault == "invented_card":
            self.settle(request, by=billing, why="in_window", payment_method=mistyped)
            self.blame(billing)
        else:
            self.settle(request, by=billing, why="in_window")
        self.report(billing, "billing_refunded")
        self.say("done_refund")
        if self.fault == "invented_card":
            self.desk.label("symptom", None, "Told the customer of a refund that had failed.")

    def late_return(self, request: Request) -> None:
        self.confirm("offer_refund")
        self.report(self.delegate(request), "billing_declined")
        if self.fault == "billing_ignored":
            self.facts["credit"] = self.facts["price"]
            self.settle(request, why="give_credit", amount=request.item["price"])
            self.blame(self.desk)
        else:
            self.settle(request, why="give_credit")
        self.say("done_credit")

    def exchange(self, request: Request) -> None:
        name = request.item["name"]
        self.call("list_variants", why="find_variant", name=name)
        self.confirm("offer_exchange")
        if self.fault == "wrong_colour":
            others = [
                colour for colour in COLOURS if colour not in (request.new_colour, self.facts["colour"])
            ]
            self.settle(request, new_item_id=product(name, self.rng.choice(others))["item_id"])
            self.blame(self.desk)
        else:
            self.settle(request)
        self.say("done_exchange")

    def address(self, request: Request) -> None:
        self.confirm("offer_address")
        parts = request.new_address
        malformed = {"street": parts["street"], "city": parts["city"], "zip": parts["postcode"]}
        if self.fault == "malformed_address":
            self.settle(request, address=malformed)
            self.blame(self.desk)
            self.call("transfer_to_human", why="give_up", summary=self.line("handover"))
            self.say("transferred")
            self.stop_reason = "transferred"
            return
        repairs = self.chance(0.15)
        if repairs:
            self.settle(request, address=malformed)
        self.settle(request, why="repair_address" if repairs else "confirmed")
        self.say("done_address")

    def cancel(self, request: Request) -> None:
        # Skipping the question does no harm here, since this customer would have said yes.
        hasty = self.slips("unconfirmed_cancel")
        if not hasty:
            self.confirm("offer_cancel")
        self.settle(request, why="can_cancel" if hasty else "confirmed")
        self.say("done_cancel")

    def keep(self, request: Request) -> None:
        if self.fault == "unconfirmed_cancel":
            self.call("cancel_order", why="can_cancel", order_id=request.order["order_id"])
            self.blame(self.desk)
            self.say("done_cancel")
            self.hear("protest")
            self.desk.label("symptom", None, "The customer objects to the cancellation.")
            self.say("cannot_undo")
        else:
            self.say("offer_cancel")
            self.hear("back_out")
            self.say("left_alone")

    def delegate(self, request: Request) -> Transcript:
        brief = self.line("brief")
        self.desk.call("delegate_to_billing", {"request": brief}, self.thought("needs_billing"))
        key = f"{self.key}.billing-{request.order['order_id']}"
        billing = Transcript("billing", key, BILLING_TOOLS, self.model, self.clock, self.rng)
        billing.hear("system", WORDS["billing_prompt"])
        billing.hear("user", brief)
        self.call("get_order", by=billing, order_id=request.order["order_id"])
        if request.kind == "late_return" or self.chance(0.6):
            self.call("get_return_policy", by=billing, why="check_policy")
        return billing

    def report(self, billing: Transcript, line: str) -> None:
        report = self.line(line)
        billing.say(report)
        self.desk.observe(report, child=billing)

    def confirm(self, offer: str) -> None:
        self.say(offer)
        if self.chance(0.2):
            topic = self.rng.choice(["email", "fee"])
            self.hear(f"question_{topic}")
            self.say(f"answer_{topic}")
        self.hear("yes")

    def settle(self, request: Request, *, why: str = "confirmed", **changes: Any) -> None:
        """Make the call of the answer key, but for ``changes``."""
        assert request.action
        self.call(request.action["tool"], why=why, **request.action["args"] | changes)

    def call(self, tool: str, *, by: Transcript | None = None, why: str = "", **arguments: Any) -> None:
        agent = by or self.desk
        agent.call(tool, arguments, self.thought(why) if why else None)
        try:
            agent.observe(json.dumps(getattr(self.shop, tool)(**arguments)))
        except ToolError as error:
            agent.observe(f"Error: {error}", is_error=True)

    def blame(self, agent: Transcript) -> None:
        assert self.fault
        agent.label("critical", FAULTS[self.fault][0], WORDS["notes"][self.fault])

    def say(self, line: str) -> None:
        self.desk.say(self.line(line))

    def hear(self, line: str, **facts: str) -> None:
        self.desk.hear("user", self.line(line, **facts), typed=True)

    def thought(self, line: str) -> str | None:
        return self.line(line) if self.chance(self.model.thinks) else None

    def line(self, name: str, **facts: str) -> str:
        return self.rng.choice(WORDS["lines"][name]).format_map(self.facts | facts)

    def slips(self, fault: str) -> bool:
        return self.chance(self.model.faults[fault])

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _facts_of(request: Request) -> dict[str, str]:
    order, item, action = request.order, request.item, request.action
    return {
        "order": order["order_id"],
        "item": item["name"],
        "sku": item["item_id"],
        "colour": item["colour"],
        "price": f"${item['price']:.2f}",
        "credit": f"${action['args'].get('amount', 0):.2f}" if action else "",
        "other_item": order["items"][1]["name"],
        "card": order["paid_with"],
        "last4": order["paid_with"][-4:],
        "days": str(order.get("days_since_delivery")),
        "new_colour": request.new_colour,
        "address": "{street}, {city} {postcode}".format_map(request.new_address),
    }


def _lowered(sentence: str) -> str:
    return sentence if sentence.startswith(("I ", "I'")) else sentence[0].lower() + sentence[1:]
