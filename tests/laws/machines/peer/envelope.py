"""The broker's events and cursors as text."""

import re
from typing import Any

from peer.protocol import U64_MAX, Refusal, Request, require

Event = dict[str, Any]

WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

NEVER_NULL = {
    "id": "",
    "source": "src",
    "datacontenttype": "application/json",
    "time": "2026-01-01T00:00:00Z",
    "owner": "own",
    "version": "1.0.0",
    "type": "a.created",
    "lifecycle_status": "active",
}
TRACE = {"deduplication_id": "d", "ordering_scope": "o", "correlation_id": "c", "causation_id": "k"}
DEFAULTS = NEVER_NULL | TRACE | {"data": None, "subject_id": None, "actor_id": None}

NOT_BLANK = (
    ("EVP-001", "id"),
    ("EVP-002", "source"),
    ("EVP-003", "datacontenttype"),
    ("EVP-004", "time"),
    ("EVP-005", "owner"),
    ("EVP-008", "deduplication_id"),
    ("EVP-009", "ordering_scope"),
    ("EVP-010", "correlation_id"),
    ("EVP-011", "causation_id"),
)

CORE = r"(0|[1-9][0-9]*)"
PRE = r"(?:0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
BUILD = r"[0-9A-Za-z-]+"
SEMVER = re.compile(rf"{CORE}\.{CORE}\.{CORE}(?:-{PRE}(?:\.{PRE})*)?(?:\+{BUILD}(?:\.{BUILD})*)?")


def read_event(request: Request) -> Event:
    event = {field: request.get(field, default) for field, default in DEFAULTS.items()}
    require("id" in request and all(event[field] is not None for field in NEVER_NULL))
    return event


def is_blank(text: str | None) -> bool:
    return text is None or not text.strip(WHITE_SPACE)


def parse_cursor(text: str) -> int:
    digits = text.strip(WHITE_SPACE).removeprefix("+")
    if not re.fullmatch(r"[0-9]+", digits) or int(digits) > U64_MAX:
        raise Refusal("InvalidCursor")
    return int(digits)


def is_semver(version: str) -> bool:
    match = SEMVER.fullmatch(version)
    return match is not None and all(int(number) <= U64_MAX for number in match.groups())


def violations(event: Event) -> list[str]:
    codes = [code for code, field in NOT_BLANK if is_blank(event[field])]
    if not is_semver(event["version"]):
        codes.append("EVP-006")
    if "." not in event["type"] or not event["type"].endswith("ed"):
        codes.append("EVP-007")
    return codes
