"""Assembles the web app: its routes, their authentication, its security headers and its error responses."""

import threading

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark import __version__
from earmark.common.errors import EarmarkError
from earmark.gateway.database.connection import StoreError
from earmark.gateway.jobs.runner import BusyError
from earmark.gateway.service import Gateway
from earmark.gateway.web import pages, trust
from earmark.gateway.web.access import Access
from earmark.gateway.web.api import (
    alert_rules,
    alerts,
    audioset,
    classes,
    days,
    enrolment,
    events,
    evidence,
    export,
    learning,
    lessons,
    outputs,
    playback,
    reports,
    sensors,
    status,
    stream,
    versions,
)
from earmark.gateway.web.api.shapes import Fault
from earmark.gateway.web.intake import PacketIntake
from earmark.gateway.web.limits import limit_body
from earmark.gateway.web.logouts import Logouts
from earmark.gateway.web.network.endpoint import Endpoint
from earmark.gateway.web.secure_connection import Proxies

API = (
    export,
    events,
    evidence,
    playback,
    stream,
    days,
    reports,
    sensors,
    enrolment,
    classes,
    audioset,
    alert_rules,
    alerts,
    outputs,
    learning,
    lessons,
    versions,
    status,
)
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        b"script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; require-trusted-types-for 'script'",
    ),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
# Home Assistant shows the page in a frame, at its own origin.
INGRESS_HEADERS = [(name, value.replace(b"ancestors 'none'", b"ancestors 'self'")) for name, value in HEADERS]


def create_app(
    gateway: Gateway, token: str, closing: threading.Event, endpoint: Endpoint, supervisor: str
) -> ASGIApp:
    """Build the ASGI app. Live streams end when `closing` is set."""
    app = FastAPI(
        title="earmark gateway",
        version=__version__,
        # The schema is served behind the token instead, and FastAPI's own viewers would load scripts from
        # other hosts.
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Fault}},
        exception_handlers={EarmarkError: _explain, RequestValidationError: _explain_invalid},
    )
    access = Access(token, Logouts(gateway.store))
    app.state.gateway, app.state.closing, app.state.streams = gateway, closing, set()
    app.state.endpoint = endpoint
    app.include_router(status.open_router)
    app.include_router(trust.router, dependencies=[Depends(access.throttle)])
    app.include_router(pages.routes(access), dependencies=[Depends(access.throttle)])
    app.include_router(enrolment.open_router, prefix="/api", dependencies=[Depends(access.throttle)])
    for module in API:
        app.include_router(
            module.router, prefix="/api", dependencies=[Depends(access.throttle), Depends(access.guard)]
        )
    return Proxies(PacketIntake(_hardened(app), gateway), supervisor)


def _hardened(app: ASGIApp) -> ASGIApp:
    """Limit the size of each request's body, and add the security headers to each response."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        ingress = scope["state"]["ingress"]

        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *(INGRESS_HEADERS if ingress else HEADERS)]
            await send(message)

        await app(scope, limit_body(receive), add)

    return wrapped


async def _explain(_: Request, error: EarmarkError) -> JSONResponse:
    status = 503 if isinstance(error, StoreError) else 409 if isinstance(error, BusyError) else 400
    return JSONResponse({"detail": str(error)}, status)


async def _explain_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ")
    is_about_all = first["type"] == "value_error" and first["loc"] == ("body",)
    return JSONResponse({"detail": cause if is_about_all else f"{first['loc'][-1]}: {cause}"}, 422)
