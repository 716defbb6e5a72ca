"""The shop's records, and the tools that read and change them."""

import copy
import inspect
from typing import Any

Record = dict[str, Any]

PRICES = {
    "kettle": 48.0,
    "toaster": 64.5,
    "desk lamp": 39.9,
    "wool blanket": 89.0,
    "casserole dish": 112.0,
    "coffee grinder": 57.5,
    "wall clock": 34.0,
    "teapot": 27.5,
    "bath mat": 22.0,
    "stand mixer": 219.0,
}
COLOURS = ("blue", "green", "cream", "black", "red")
ADDRESS_PARTS = ("street", "city", "postcode")
REFUND_DAYS = 30
LATE_CREDIT_SHARE = 0.6
BILLING_TOOLS = ("get_order", "get_return_policy", "issue_refund")
DESK_TOOLS = (
    *("find_customer", "list_orders", "get_order", "list_variants", "cancel_order", "update_address"),
    *("exchange_item", "add_store_credit", "delegate_to_billing", "transfer_to_human"),
)


class ToolError(Exception):
    """What a tool says when it refuses."""


def product(name: str, colour: str) -> Record:
    number = 10_000 + (list(PRICES).index(name) * len(COLOURS) + COLOURS.index(colour) + 1) * 7919 % 89_989
    return {"item_id": f"sku_{number}", "name": name, "colour": colour, "price": PRICES[name]}


def tool_definition(name: str) -> Record:
    """A tool's JSON Schema, from its signature and docstring."""
    method = getattr(Shop, name)
    address = {"properties": {part: {"type": "string"} for part in ADDRESS_PARTS}, "required": ADDRESS_PARTS}
    types = {str: {"type": "string"}, float: {"type": "number"}, Record: {"type": "object", **address}}
    arguments = list(inspect.signature(method).parameters.values())[1:]
    properties = {argument.name: types[argument.annotation] for argument in arguments}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": name, "description": method.__doc__, "parameters": schema}
    return {"type": "function", "function": function}


class Shop:
    """One customer's account. Every public method is a tool."""

    def __init__(self, customer: Record, orders: list[Record]) -> None:
        self.customer = copy.deepcopy(customer)
        self.orders = {order["order_id"]: copy.deepcopy(order) for order in orders}

    def find_customer(self, email: str) -> Record:
        """Look up a customer's account by email address."""
        if email != self.customer["email"]:
            raise ToolError("no customer has that email address")
        return self.customer

    def list_orders(self, customer_id: str) -> list[Record]:
        """List a customer's orders."""
        return [
            {"order_id": key, "status": order["status"], "items": [item["name"] for item in order["items"]]}
            for key, order in sorted(self.orders.items())
            if order["customer_id"] == customer_id
        ]

    def get_order(self, order_id: str) -> Record:
        """Get an order's status, items, address and payment method."""
        if order_id not in self.orders:
            raise ToolError(f"order {order_id} not found")
        return self.orders[order_id]

    def list_variants(self, name: str) -> list[Record]:
        """List the colours in which a product is in stock."""
        return [product(name, colour) for colour in COLOURS]

    def get_return_policy(self) -> Record:
        """Get the rules for refunds."""
        return {"refund_within_days": REFUND_DAYS, "later": f"store credit, {LATE_CREDIT_SHARE:.0%} of price"}

    def cancel_order(self, order_id: str) -> Record:
        """Cancel a whole order that has not shipped. This cannot be undone."""
        return self._change(order_id, "processing", status="cancelled")

    def update_address(self, order_id: str, address: Record) -> Record:
        """Change where an order that has not shipped will go."""
        if missing := [part for part in ADDRESS_PARTS if part not in address]:
            raise ToolError(f"invalid arguments: address.{missing[0]} is required")
        return self._change(order_id, "processing", address=address)

    def exchange_item(self, order_id: str, item_id: str, new_item_id: str) -> Record:
        """Exchange a delivered item for another colour of the same product."""
        return self._change(order_id, "delivered", exchange={"returning": item_id, "sending": new_item_id})

    def issue_refund(self, order_id: str, item_id: str, payment_method: str) -> Record:
        """Refund one delivered item to a payment method on the account."""
        if payment_method not in self.customer["payment_methods"]:
            raise ToolError(f"payment method {payment_method} not found")
        price = next(item["price"] for item in self.orders[order_id]["items"] if item["item_id"] == item_id)
        return self._change(order_id, "delivered", refund={"amount": price, "to": payment_method})

    def add_store_credit(self, customer_id: str, amount: float) -> Record:
        """Add store credit, in the amount that billing approved."""
        self.customer["store_credit"] += amount
        return {"customer_id": customer_id, "store_credit": self.customer["store_credit"]}

    def delegate_to_billing(self, request: str) -> None:
        """Hand a return to the billing agent, and get its report."""

    def transfer_to_human(self, summary: str) -> Record:
        """Pass the conversation to a person, which ends it."""
        return {"status": "queued"}

    def _change(self, order_id: str, needs: str, **changes: Any) -> Record:
        order = self.get_order(order_id)
        if order["status"] != needs:
            raise ToolError(f"order {order_id} is {order['status']}, not {needs}")
        order.update(changes)
        return {"order_id": order_id, **changes}
