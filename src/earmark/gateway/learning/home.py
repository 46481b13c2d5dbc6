"""A gateway's places, and the one way in which a learned model gets into service there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from earmark.bundle import Model, load_model
from earmark.gateway.learning.material import Material
from earmark.gateway.store.database import Lock, Store
from earmark.gateway.store.models import Origin, add_version, find_version, stored_model
from earmark.gateway.store.schema import SensorState
from earmark.gateway.store.sensors import find_room, list_sensors
from earmark.gateway.store.serving import Scope, in_service, read_serving, serve
from earmark.learning.checks import Verdict

OVERTAKEN = "Another version went into service meanwhile."


class Place(NamedTuple):
    scope: Scope
    version: int  # in service there
    model: Model
    material: Material


class Candidate(NamedTuple):
    place: Place
    model: Model
    note: str
    verdict: Verdict


@dataclass(frozen=True)
class Outcome:
    place: str
    version: int
    note: str
    in_service: bool
    faults: Sequence[str]

    def __str__(self) -> str:
        state = "is in service" if self.in_service else "was kept out of service"
        return " ".join([f"Version {self.version} ({self.note}) {state} for {self.place}.", *self.faults])


class Home:
    """As it was when this was made."""

    def __init__(self, store: Store, *, keep_speech: bool = False) -> None:
        self.store, self._keep_speech = store, keep_speech
        self._sensors = [each for each in list_sensors(store) if each.state != SensorState.REVOKED]
        # Read second, so that it has the model of a sensor that was enrolled just now.
        self._serving = in_service(store)

    def place(self, scope: Scope) -> Place:
        """A room with no version of its own starts from the home's."""
        sensors = [
            each.id
            for each in self._sensors
            if scope
            in (Scope(each.sensor_half, each.room), self._serving.scope_of(each.sensor_half, each.room))
        ]
        version = self._serving[self._serving.scope_of(*scope)].version
        model = stored_model(self.store, version)
        return Place(
            scope, version, model, Material(self.store, model, sensors, keep_speech=self._keep_speech)
        )

    def served(self) -> list[Scope]:
        """Those whose version some sensor uses."""
        return sorted({self._serving.scope_of(each.sensor_half, each.room) for each in self._sensors})

    def rooms(self, name: str | None = None) -> list[Scope]:
        """Each room, or the one of that name."""
        room = name and find_room(self.store, name)
        return sorted(
            {Scope(each.sensor_half, each.room) for each in self._sensors if room in (None, each.room)}
        )

    def everywhere(self) -> list[Scope]:
        """So that a new class is known wherever a sensor is put."""
        halves = {each.sensor_half for each in self._sensors} or {load_model().sensor_half_id}
        return [scope for scope in self._serving if scope.half in halves]

    def submit(
        self, candidates: Iterable[Candidate], origin: Origin, *, force: bool = False
    ) -> list[Outcome]:
        """Each is kept. Those that passed their checks go into service together."""
        packed = [(candidate, candidate.model.to_bytes()) for candidate in candidates]
        outcomes, chosen = [], {}
        with self.store.write(Lock.ENROLMENT) as db:
            serving = read_serving(db)
            for (place, model, note, verdict), file in packed:
                overtaken = serving[serving.scope_of(*place.scope)].version != place.version
                faults = [*verdict.faults, *[OVERTAKEN] * overtaken]
                about = {"origin": origin, "note": note, "room": place.scope.room, "parent": place.version}
                version = find_version(db, model) or add_version(
                    db, model, file, **about, scores=verdict.scores, faults=faults
                )
                serves = not overtaken and (verdict.passed or force)
                if serves and version != place.version:
                    chosen[place.scope] = version
                outcomes.append(Outcome(str(place.scope), version, note, serves, faults))
            serve(db, chosen)
        return outcomes
