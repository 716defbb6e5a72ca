"""Customers, what they ask for, and the answer key that grades a run."""

from dataclasses import dataclass
from random import Random

from .shop import COLOURS, LATE_CREDIT_SHARE, PRICES, Record, Shop, product
from .wording import WORDS

# "keep" asks to cancel, and backs out on hearing that the rest of the order would go too.
KINDS = ("refund", "address", "exchange", "keep", "late_return", "refund", "cancel", "exchange", "address")


@dataclass(frozen=True)
class Request:
    """One thing that a customer wants done about the first item of ``order``."""

    kind: str
    order: Record
    new_colour: str
    new_address: Record

    @property
    def item(self) -> Record:
        return self.order["items"][0]

    @property
    def action(self) -> Record | None:
        """The call that settles it, if any should."""
        order, item = {"order_id": self.order["order_id"]}, {"item_id": self.item["item_id"]}
        wanted = product(self.item["name"], self.new_colour)["item_id"]
        credit = round(self.item["price"] * LATE_CREDIT_SHARE, 2)
        calls: dict[str, tuple[str, Record]] = {
            "refund": ("issue_refund", {**order, **item, "payment_method": self.order["paid_with"]}),
            "late_return": ("add_store_credit", {"customer_id": self.order["customer_id"], "amount": credit}),
            "exchange": ("exchange_item", {**order, **item, "new_item_id": wanted}),
            "address": ("update_address", {**order, "address": self.new_address}),
            "cancel": ("cancel_order", order),
        }
        return dict(zip(("tool", "args"), calls[self.kind], strict=True)) if self.kind in calls else None


@dataclass(frozen=True)
class Task:
    """A customer with one or two requests."""

    task_id: str
    customer: Record
    orders: list[Record]
    requests: list[Request]

    def grade(self, end: Shop) -> Record:
        """The answer key, with how the end state compares with the one that the key leads to."""
        actions = [request.action for request in self.requests if request.action]
        goal = Shop(self.customer, self.orders)
        for action in actions:
            getattr(goal, action["tool"])(**action["args"])
        differ = [key for key, order in goal.orders.items() if order != end.orders[key]]
        differ += [goal.customer["customer_id"]] * (goal.customer != end.customer)
        return {"actions": actions, "grader": {"end_state_matches": not differ, "records_differing": differ}}


def make_task(number: int, rng: Random) -> Task:
    name = WORDS["customers"][number - 1]
    cards = [f"card_{''.join(rng.sample('123456789', 4))}" for _ in range(2)]
    customer = {
        "customer_id": f"C-{rng.randint(100, 999)}",
        "name": name,
        "email": f"{name.lower().replace(' ', rng.choice('._'))}@example.com",
        "payment_methods": cards,
        "store_credit": 0.0,
    }
    first = KINDS[number % len(KINDS)]
    second = rng.choice([kind for kind in (*KINDS, "keep", "late_return") if kind != first])
    kinds = [first] if number % 5 == 0 else [first, second]
    home, elsewhere = (
        {
            "street": f"{rng.randint(2, 180)} {street}",
            "city": city,
            "postcode": str(rng.randint(10**4, 99999)),
        }
        for street, city in zip(rng.sample(WORDS["streets"], 2), rng.sample(WORDS["cities"], 2), strict=True)
    )
    names = iter(rng.sample(list(PRICES), 6))
    requests = []
    # The last order is one that nobody asks about.
    for kind, order_number in zip([*kinds, "refund"], rng.sample(range(1000, 9999), 3), strict=False):
        colour, new_colour = rng.sample(COLOURS, 2)
        order: Record = {"order_id": f"A-{order_number}", "customer_id": customer["customer_id"]}
        order["status"] = "processing" if kind in ("cancel", "keep", "address") else "delivered"
        if order["status"] == "delivered":
            order["days_since_delivery"] = rng.randint(2, 25) + 35 * (kind == "late_return")
        order["items"] = [product(next(names), colour), product(next(names), rng.choice(COLOURS))]
        order |= {"paid_with": rng.choice(cards), "address": home}
        requests.append(Request(kind, order, new_colour, elsewhere))
    return Task(f"task-{number:02}", customer, [request.order for request in requests], requests[:-1])
