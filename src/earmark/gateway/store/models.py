"""The models that sensors use. The store keeps their files, so that an upgrade strands no flashed sensor."""

import io
import os
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from earmark import bundle
from earmark.bundle import Model
from earmark.errors import blame
from earmark.gateway.store.database import Lock, Store
from earmark.gateway.store.schema import models
from earmark.link.wire import now_ms
from earmark.settings import require

_ACTIVE = sa.select(models.c.sensor_half, models.c.id).where(models.c.active)


def add_model(store: Store, source: str | os.PathLike[str]) -> Model:
    """One that is new here goes into service, but a shipped one never in place of the user's own."""
    model, shipped = bundle.load_model(source), source in bundle.shipped_names()
    same_half = models.c.sensor_half == model.sensor_half_id
    with store.write(Lock.ENROLMENT) as db:
        if db.scalar(sa.select(models.c.id).where(same_half, _is(model))):
            return model
        with blame(source, ValueError):
            file = (bundle.SHIPPED / f"{source}.model" if shipped else Path(source)).read_bytes()
            require(
                _halves(bundle.read_model(io.BytesIO(file))) == _halves(model),
                "was changed just now; try again",
            )
        about = {"name": model.manifest.name, "shipped": shipped, "active": False, "added_ms": now_ms()}
        db.execute(models.insert(), {**_halves(model), **about, "file": file})
        users_own = sa.select(models.c.id).where(same_half, models.c.active, ~models.c.shipped)
        if not (shipped and db.scalar(users_own)):
            _activate(db, model)
    return model


def use_model(store: Store, source: str | os.PathLike[str]) -> None:
    """A running gateway changes over between two packets. The model before it stays in the store."""
    model = add_model(store, source)
    with store.write(Lock.ENROLMENT) as db:
        _activate(db, model)


def active_models(db: sa.Connection) -> dict[int, int]:
    """The id of the model in service for each sensor half."""
    return {row.sensor_half: row.id for row in db.execute(_ACTIVE)}


def models_in_service(store: Store) -> dict[int, Model]:
    """By sensor half."""
    with store.read() as db:
        active = active_models(db)
    return {half: stored_model(store, model_id) for half, model_id in active.items()}


@lru_cache(maxsize=8)
def stored_model(store: Store, model_id: int) -> Model:
    with store.read() as db:
        file = db.execute(sa.select(models.c.file).where(models.c.id == model_id)).scalar_one()
    with blame(f"{store.name}: model {model_id}", ValueError):
        return bundle.read_model(io.BytesIO(file))


def _halves(model: Model) -> dict[str, int]:
    return {"sensor_half": model.sensor_half_id, "gateway_half": model.gateway_half_id}


def _activate(db: sa.Connection, model: Model) -> None:
    db.execute(models.update().filter_by(sensor_half=model.sensor_half_id).values(active=_is(model)))


def _is(model: Model) -> sa.ColumnElement[bool]:
    return models.c.gateway_half == model.gateway_half_id
