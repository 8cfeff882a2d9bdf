"""InProcessBroker and DurableBroker."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from peer.envelope import TRACE, Event, is_blank, parse_cursor, read_event, violations
from peer.journal import SETTINGS, Journal
from peer.protocol import U64_MAX, Refusal, Request, require

CONFIG = ("retention_ms", "max_queue", "mode", *SETTINGS)
KEPT_ROWS = 10_000


class Entry(NamedTuple):
    cursor: int
    event: Event
    published: int


class Topic:
    def __init__(self) -> None:
        self.buffer: deque[Entry] = deque()
        self.highest = 0


class Subscription:
    def __init__(self, request: Request, cursor: int) -> None:
        self.type: str = request.get("type", "a.created")
        self.subject: str | None = request.get("subject_id")
        self.consumer: str | None = request.get("consumer")
        self.cursor = cursor
        self.owed: deque[Entry] = deque()
        self.scanned: int | None = None  # Set once it reads the journal.

    def matches(self, event: Event) -> bool:
        subject_fits = self.subject is None or self.subject == event["subject_id"]
        return subject_fits and bool(event["type"] == self.type)


class Broker:
    def __init__(self, reset: Request) -> None:
        self.durable: bool = reset.get("durable", False)
        self.config: Request = {}
        self.now = 0
        self.statuses: dict[str, str] = {}
        self.consumers: Counter[str] = Counter()
        self.audit: list[object] = []
        self.journal = Journal()
        self.restart(reset)

    def restart(self, request: Request) -> None:
        self.config = self.config | {key: request[key] for key in CONFIG if key in request}
        self.window: int = self.config.get("retention_ms", 300_000)
        self.max_queue: int = self.config.get("max_queue", 1024)
        if self.window == 0 or self.max_queue == 0:
            raise Refusal("InvalidRetentionWindow")
        if self.durable:
            self.journal.open(self.config, request.get("torn", False))
        self.restart_floor = self.journal.last()
        self.topics: dict[str, Topic] = defaultdict(Topic)
        self.subscriptions: dict[str, Subscription] = {}
        self.issued: Counter[str] = Counter()
        self.rows: dict[str, deque[object]] = defaultdict(lambda: deque(maxlen=KEPT_ROWS))
        self.totals: Counter[str] = Counter()

    def register(self, request: Request) -> None:
        type = request.get("type", "a.created")
        if type in self.statuses:
            raise Refusal("LifecycleViolation")  # Registered twice.
        self.statuses[type] = request.get("status", "active")

    def advance(self, request: Request) -> None:
        self.now += request["ms"]

    def floor(self, request: Request) -> None:
        if not self.durable:  # Its floor is the journal.
            self.restart_floor = max(self.restart_floor, parse_cursor(request["cursor"]))

    def prune(self, request: Request) -> int:
        return self.journal.prune(self.now)

    def _expire(self, type: str) -> Topic:
        topic = self.topics[type]
        while topic.buffer and self.now - topic.buffer[0].published > self.window:
            topic.buffer.popleft()
        return topic

    def _oldest(self, topic: Topic) -> int:
        if topic.buffer:
            return topic.buffer[0].cursor - 1
        return max(topic.highest, self.restart_floor)

    def _record(self, kind: str, row: object) -> None:
        self.rows[kind].append(row)
        self.totals[kind] += 1

    def _trace(self, step: str, outcome: str, event: Event, *reader: str) -> None:
        names = [event[field] for field in ("type", "version", "id", *TRACE)]
        row = [f"traverse.event.{step}", outcome, *names, *(reader or (None, None)), 0, 0]
        self._record("telemetry", row)

    def _rejects(self, codes: list[str]) -> bool:
        return bool(codes) and self.config.get("mode") == "enforcement"

    def _validate(self, event: Event) -> None:
        codes = violations(event)
        outcome = "rejected" if self._rejects(codes) else "reported" if codes else "accepted"
        self._trace("validation", outcome, event)
        if codes:
            self._record("evidence", [event["type"], event["version"], codes])
        if outcome == "rejected":
            self._record("quarantine", [event["type"], event["version"], codes])
            raise Refusal("ValidationRejected", code=codes[0])

    def _is_duplicate(self, event: Event) -> bool:
        buffer = self._expire(event["type"]).buffer
        return not is_blank(event["id"]) and any(e.event["id"] == event["id"] for e in buffer)

    def _accept(self, event: Event, given: int | None) -> None:
        self._validate(event)
        if event["type"] not in self.statuses:
            raise Refusal("UnregisteredEventType", type=event["type"])
        if self.statuses[event["type"]] != "active":
            raise Refusal("LifecycleViolation")
        if self._is_duplicate(event):
            return
        topic = self.topics[event["type"]]
        cursor = topic.highest + 1 if given is None else given
        if cursor <= topic.highest or cursor > U64_MAX:
            raise Refusal("InvalidCursor")
        topic.highest = cursor
        entry = Entry(cursor, event, self.now)
        topic.buffer.append(entry)
        for subscriber in self.subscriptions.values():
            if subscriber.matches(event):
                subscriber.owed.append(entry)
        self.totals["publications"] += 1
        self._trace("publish", "accepted", event)

    def _write(self, event: Event, request: Request) -> int:
        if request.get("write") == "fail":
            raise Refusal("JournalWrite")
        seq = self.journal.append(self.now, event)
        if request.get("write") != "late":
            return seq
        self.audit.append(["journal_write_timeout", event["id"], event["type"]])
        if request.get("revoke") == "fail":
            self.audit.append(["journal_revocation_failed", event["id"], event["type"]])
        else:
            self.journal.append(self.now, None, revokes=seq)
        raise Refusal("JournalWriteTimeout")

    def publish(self, request: Request) -> None:
        event = read_event(request)
        if self.durable:
            active = self.statuses.get(event["type"]) == "active"
            admitted = active and not self._rejects(violations(event))
            fresh = admitted and not self._is_duplicate(event)
            self._accept(event, self._write(event, request) if fresh else None)
        else:
            self._accept(event, parse_cursor(request["cursor"]) if "cursor" in request else None)

    def _only_in_journal(self, type: str, topic: Topic) -> bool:
        bound = topic.buffer[0].cursor if topic.buffer else U64_MAX
        return any(seq < bound and event["type"] == type for seq, event in self.journal.events())

    def _issue(self, prefix: str, subscription: Subscription) -> object:
        self.issued[prefix] += 1
        id = f"{prefix}-{self.issued[prefix]}"
        self.subscriptions[id] = subscription
        return {"sub": id, "cursor": str(subscription.cursor)}

    def subscribe(self, request: Request) -> object:
        require(not (self.durable and "consumer" in request))
        type = request.get("type", "a.created")
        if "consumer" in request and is_blank(request["consumer"]):
            raise Refusal("LifecycleViolation")  # A blank consumer.
        if type not in self.statuses:
            raise Refusal("UnregisteredEventType", type=type)
        start = parse_cursor(request.get("from", "0"))
        topic = self._expire(type)
        new = Subscription(request, start)
        expired = 0 < start < self._oldest(topic)
        if self.durable and (expired or (start == 0 and self._only_in_journal(type, topic))):
            new.scanned = start or self.journal.first() - 1
            self.journal.replay(new.scanned, type)
            return self._issue("durable-sub", new)
        if expired:
            raise Refusal("CursorExpired", type=type, oldest=str(self._oldest(topic)))
        new.owed.extend(e for e in topic.buffer if e.cursor > start and new.matches(e.event))
        self.consumers[type] += 1
        return self._issue("sub", new)

    def _find(self, id: str) -> Subscription:
        if id not in self.subscriptions:
            raise Refusal("SubscriptionNotFound", sub=id)
        return self.subscriptions[id]

    def cancel(self, request: Request) -> None:
        self._find(request["sub"])
        del self.subscriptions[request["sub"]]

    def _scan(self, sub: Subscription, after: int, most: int) -> list[tuple[int, Event]]:
        found: list[tuple[int, Event]] = []
        for seq, event in self.journal.replay(after, sub.type) if most else []:
            sub.cursor = sub.scanned = seq
            if sub.matches(event):
                found.append((seq, event))
            if len(found) == most:
                break
        return found

    def _deliver(self, id: str, sub: Subscription, most: int) -> list[tuple[int, Event]]:
        taken = [sub.owed.popleft() for _ in range(min(most, len(sub.owed)))]
        consumer = sub.consumer or id
        for cursor, event, _ in taken:
            sub.cursor = cursor
            names = [event["type"], event["version"], event["id"], event["owner"]]
            self._record("lineage", [*names, consumer, id, str(cursor)])
            self._trace("delivery", "delivered", event, consumer, str(cursor))
        return [(entry.cursor, entry.event) for entry in taken]

    def poll(self, request: Request) -> object:
        id, most = request["sub"], request.get("max", 100)
        sub = self._find(id)
        if sub.scanned is None:
            topic = self._expire(sub.type)
            kept_from = topic.buffer[0].cursor if topic.buffer else U64_MAX + 1
            if sub.owed and sub.owed[0].cursor < kept_from:
                if not self.durable:  # Nothing to fall back on.
                    raise Refusal("CursorExpired", type=sub.type, oldest=str(self._oldest(topic)))
                sub.scanned = sub.owed[0].cursor - 1
        if sub.scanned is None:
            batch = self._deliver(id, sub, most)
        else:
            batch = self._scan(sub, sub.scanned, most)
        full = request.get("full", False)
        events = [{"cursor": str(c), **(e if full else {"id": e["id"]})} for c, e in batch]
        return {"cursor": str(sub.cursor), "events": events}

    def inspect(self, request: Request) -> object:
        what = request["what"]
        rows: list[object]
        if what == "metrics":
            rows = [[self.totals[k] for k in ("publications", "lineage", "evidence", "quarantine")]]
        elif what == "catalog":
            rows = [[t, status, self.consumers[t]] for t, status in sorted(self.statuses.items())]
        elif what == "audit":
            rows = self.audit[-KEPT_ROWS:]
        else:
            rows = list(self.rows[what])
        count = len(self.audit) if what == "audit" else self.totals.get(what, len(rows))
        return {"count": count, "rows": rows[max(0, len(rows) - request.get("last", len(rows))):]}
