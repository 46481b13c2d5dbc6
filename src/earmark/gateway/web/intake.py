"""The routes that need no token: packets, which prove their own origin, and the health check."""

import asyncio

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from earmark.gateway.service import Gateway
from earmark.gateway.web.limits import RateLimit
from earmark.link.wire import pack_receipts, unpack_body

BINARY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


def routes(gateway: Gateway) -> APIRouter:
    # Behind a proxy, all sensors share one address and may reconnect at the same moment.
    router, rate = APIRouter(), RateLimit(per_second=1000, burst=4000)

    @router.post("/api/packets", openapi_extra=BINARY)
    async def post_packets(request: Request) -> Response:
        """Sealed packets in, and a receipt for each out, once they are on disk."""
        rate.admit(request)
        try:
            envelopes = unpack_body(await request.body())
        except (ValueError, ClientDisconnect) as error:
            raise HTTPException(400, str(error)) from error
        receipts = await asyncio.wrap_future(gateway.submit(envelopes))
        if all(receipt.settled and not receipt.acknowledgement for receipt in receipts):
            rate.charge(request, len(receipts))  # none was authentic
        return Response(pack_receipts(receipts), media_type="application/json")

    @router.get("/healthz")
    async def health(response: Response) -> dict[str, str]:
        """200 while packets can be stored, and otherwise 503."""
        state = gateway.health.state
        response.status_code = 200 if state == "ok" else 503
        return {"status": state}

    return router
