"""The gateway's own state, and the description of this API."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from earmark import __version__
from earmark.gateway.store.rules import CANDIDATE_FLOOR

router = APIRouter(tags=["gateway"])


class Status(BaseModel):
    version: str
    now: datetime
    state: str = Field(description="ok, disk_full or unavailable")
    detail: str
    score_floor: float = Field(description="Near misses are recorded from this score up")


@router.get("/status")
async def get_status(request: Request) -> Status:
    health = request.app.state.gateway.health
    return Status(
        version=__version__,
        now=datetime.now(UTC),
        state=health.state,
        detail=health.detail,
        score_floor=CANDIDATE_FLOOR,
    )


@router.get("/openapi.json")
def get_openapi(request: Request) -> dict[str, Any]:
    described: dict[str, Any] = request.app.openapi()
    return described
