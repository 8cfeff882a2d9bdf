"""What the five components have in common."""

import sys
from typing import Any

Request = dict[str, Any]

U64_MAX = 2**64 - 1
UNDEFINED_REQUEST = 70


class Refusal(Exception):
    """An error reply."""

    def __init__(self, name: str, **fields: object) -> None:
        self.reply: dict[str, object] = {"err": name, **fields}


def require(defined: bool) -> None:
    """Stops the program, with a status of its own, at a request that the contract leaves open."""
    if not defined:
        sys.exit(UNDEFINED_REQUEST)
