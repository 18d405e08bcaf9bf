"""The example agents' tools. Each prints a RAN line, which is the evidence that its body ran."""

import time

PROMPT = "Check the kettle, refund A-7, close Mira's account and get the CHF rate."


def check_stock(sku: str) -> str:
    """Count an item in stock.

    Args:
        sku: The item's code.
    """
    print(f"RAN check_stock {sku}")
    time.sleep(0.2)
    return f"{ {'KETTLE': 12}[sku] } in stock"


def refund(order: str, amount: int) -> str:
    """Refund part of an order.

    Args:
        order: The order's number.
        amount: Whole euros.
    """
    print(f"RAN refund {amount}")
    return f"refunded {amount} on {order}"


def close_account(user: str) -> str:
    """Close an account for good.

    Args:
        user: The account's name.
    """
    print(f"RAN close_account {user}")
    return f"closed {user}"


def exchange_rate(currency: str) -> str:
    """Euros for one unit of a currency.

    Args:
        currency: A three-letter code.
    """
    print(f"RAN exchange_rate {currency}")
    return "1.07"


TOOLS = [check_stock, refund, close_account, exchange_rate]


def schema(function):
    kinds = {
        k: {"type": {str: "string", int: "integer"}[v]} for k, v in function.__annotations__.items() if k != "return"
    }
    return {"type": "object", "properties": kinds, "required": list(kinds)}
