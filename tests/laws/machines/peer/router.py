"""ProjectionRouter."""

from typing import NamedTuple

from peer.protocol import U64_MAX, Refusal, Request, require

Position = tuple[int, int]


class Mark(NamedTuple):
    at: Position
    identity: object


class Projection:
    def __init__(self, request: Request) -> None:
        self.observes: list[int] = request["observes"]
        self.tracks: bool = request.get("tracks", True)
        self.last_applied: Position | None = None
        if "last_applied" in request:
            self.last_applied = (request["last_applied"][0], request["last_applied"][1])


def injected(request: Request) -> Refusal:
    error = request.get("error", "Storage")
    return Refusal(error) if error == "MissingRow" else Refusal(error, message="injected")


def follows(last: Position, at: Position) -> bool:
    if at[0] == last[0]:
        return at[1] == last[1] + 1
    return at[1] == 0


class Router:
    def __init__(self, reset: Request) -> None:
        self.projections: list[Projection] = []
        self.events: list[object] = []
        self.notices: list[object] = []
        self.state = "Passive"
        self.cursor: Mark | None = None
        self.pin: Mark | None = None

    def restart(self, request: Request) -> None:
        self.state, self.cursor, self.pin = "Passive", None, None

    def register(self, request: Request) -> None:
        self.projections.append(Projection(request))

    def _failing(self, request: Request) -> list[int]:
        failing: list[int] = request.get("fail", [])
        require(all(0 <= index < len(self.projections) for index in failing))
        return failing

    def _enter(self, target: str, request: Request) -> None:
        if self.state == "Draining":
            raise Refusal("NotActive", state="Draining")
        for number in range(len(self.projections)):
            self.notices.append([number, target])
            if number in self._failing(request):
                raise injected(request)  # The state stays.
        self.state = target

    def promote(self, request: Request) -> None:
        self._enter("Active", request)

    def demote(self, request: Request) -> None:
        self._enter("Passive", request)

    def drain(self, request: Request) -> None:
        self._enter("Draining", request)

    def dispatch(self, request: Request) -> int:
        at, code = (request["tick"], request["sequence"]), request["type"]
        require(max(at) <= U64_MAX and code < 2**32)
        event = Mark(at, (code, request["payload"]))
        cursor, pin = self.cursor, self.pin
        if self.state != "Active":
            raise Refusal("NotActive", state=self.state)
        if cursor and at == cursor.at:
            if event.identity == cursor.identity:
                return 0
            raise Refusal("PositionConflict", at=cursor.at)
        if pin:
            if at < pin.at:
                raise Refusal("SequenceBackward", last=pin.at, incoming=at)
            if at > pin.at:
                raise Refusal("SequenceGap", last=pin.at, incoming=at)
            if event.identity != pin.identity:
                raise Refusal("PositionConflict", at=pin.at)
        elif cursor:
            if at < cursor.at:
                raise Refusal("SequenceBackward", last=cursor.at, incoming=at)
            if not follows(cursor.at, at):
                raise Refusal("SequenceGap", last=cursor.at, incoming=at)
        return self._fan_out(event, code, request)

    def _fan_out(self, event: Mark, code: int, request: Request) -> int:
        observers = [(i, p) for i, p in enumerate(self.projections) if code in p.observes]
        calls = 0
        for index, projection in observers:
            if projection.last_applied is not None and projection.last_applied >= event.at:
                continue
            self.events.append([index, *event.at])
            if index in self._failing(request):
                self.pin = event  # Pinned.
                raise injected(request)
            if projection.tracks:
                projection.last_applied = event.at
            calls += 1
        self.cursor, self.pin = event, None
        return calls

    def auto_promote(self, request: Request) -> str | None:
        policy, down_ms = request["policy"], request["down_ms"]
        healthy = request["health"].count("Healthy")
        verdicts = {
            "manual": False,
            "after_60min": down_ms >= 3_600_000 and healthy >= 2,
            "threshold_hsm": request["threshold_ready"],
        }
        if policy not in verdicts:
            return None
        return "Promote" if verdicts[policy] else "Wait"

    def inspect(self, request: Request) -> object:
        seen = {"state": self.state, "events": self.events, "notices": self.notices}
        self.events, self.notices = [], []
        return seen
