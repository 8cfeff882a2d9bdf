"""FeedProjector and its two stores."""

from peer.protocol import Refusal, Request

FEED_BIT = 1
PEER_BIT = 2


class Row:
    def __init__(self, id: int) -> None:
        self.id = id
        self.content = ("", "")
        self.final = False
        self.seq = 0
        self.mask = 0


def reach(call: str, request: Request) -> None:
    if call in request.get("fail", []):
        raise Refusal("runtime_error", at=call)


class Projector:
    def __init__(self, reset: Request) -> None:
        self.max_attempts: int = max(1, reset.get("max_attempts", 5))
        self.interval: int = reset.get("sweep_interval_ms", 60000)
        self.rows: dict[int, Row] = {}
        self.writes = 0
        self.feed: dict[str, tuple[int, str]] = {}
        self.cursor = self.stored_cursor = 0
        self.attempts: list[int] = []
        self.failing_seq = self.failures = self.last_sweep = self.position = 0

    def restart(self, request: Request) -> int:
        self.cursor = self.stored_cursor
        self.failures = 0  # Only in memory.
        self.last_sweep, self.position = 0, 0
        return self.cursor

    def put(self, request: Request) -> int:
        self.writes += 1
        row = self.rows.setdefault(request["id"], Row(request["id"]))
        content, final = (request["key"], request["value"]), row.final or request["final"]
        if row.seq == 0 or content != row.content or final != row.final:
            row.content, row.final, row.seq = content, final, self.writes
        return row.seq

    def peer_mark(self, request: Request) -> bool:
        row = self.rows.get(request["id"])
        if row is None:
            return not request["set"]
        row.mask = row.mask | PEER_BIT if request["set"] else row.mask & ~PEER_BIT
        return True

    def _above(self, seq: int) -> list[Row]:
        return sorted((row for row in self.rows.values() if row.seq > seq), key=lambda r: r.seq)

    def _apply(self, row: Row, request: Request) -> bool:
        self.attempts.append(row.seq)
        if row.id in request.get("fail_rows", []):
            return False
        key, value = row.content
        if key not in self.feed or self.feed[key][0] <= row.seq:
            self.feed[key] = (row.seq, value)
        return True

    def _consume(self, row: Row, request: Request) -> bool:
        if self._apply(row, request):
            if row.seq == self.failing_seq:
                self.failures = 0  # A success ends the streak.
            return True
        self.failures = self.failures + 1 if row.seq == self.failing_seq else 1
        self.failing_seq = row.seq
        if self.failures < self.max_attempts:
            return False
        if "mark" in request.get("fail", []):
            return False  # The count stands.
        row.mask |= FEED_BIT
        self.failures = 0  # Dead-lettered.
        return True

    def project(self, request: Request) -> int:
        reach("read_changes", request)
        batch = self._above(self.cursor)[: request["limit"]]
        consumed = []
        for row in batch:
            if not self._consume(row, request):
                break
            consumed.append(row.seq)
        if consumed:
            reach("set_cursor", request)
            self.cursor = self.stored_cursor = consumed[-1]
        return len(consumed) if batch else self._sweep(request)

    def _dead_letters(self, above: int) -> list[Row]:
        return [row for row in self._above(above) if row.mask & FEED_BIT]

    def _sweep(self, request: Request) -> int:
        now, limit = request["now_ms"], request["limit"]
        if now - self.last_sweep < self.interval:
            return 0
        self.last_sweep = now
        reach("read_dead_letters", request)
        page = (self._dead_letters(self.position) or self._dead_letters(0))[:limit]
        self.position = page[-1].seq if page and len(page) == limit else 0
        resolved = 0
        for letter in page:
            if not self._apply(letter, request):
                continue
            if "clear" not in request.get("fail", []):
                letter.mask &= ~FEED_BIT
                resolved += 1
        return resolved

    def prune(self, request: Request) -> int:
        watermark = min(self.cursor, request.get("peer_cursor", self.cursor))
        done = [r.id for r in self.rows.values() if r.seq <= watermark and r.mask == 0 and r.final]
        for id in done:
            del self.rows[id]
        return len(done)

    def inspect(self, request: Request) -> object:
        attempts, self.attempts = self.attempts, []
        return {
            "cursor": self.cursor,
            "stored_cursor": self.stored_cursor,
            "rows": [[row.id, row.seq, row.mask] for row in self._above(0)],
            "feed": {key: value for key, (_, value) in self.feed.items()},
            "attempts": attempts,
        }
