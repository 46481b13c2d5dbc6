"""Bluetooth packets on to a gateway, and acknowledgements back. It can neither read nor forge them."""

from earmark.link.central import Central
from earmark.link.courier import EXPLANATIONS, deliver
from earmark.link.outage import log
from earmark.link.spool import Spool
from earmark.link.uplink import Uplink
from earmark.link.wire import Envelope, Reason, Receipt


def relay(spool: Spool, uplink: Uplink) -> None:
    """Runs until it is interrupted. One sensor's refusal never holds up the others."""
    central, told = Central(spool.put), set[Reason]()

    def settle(envelope: Envelope, receipt: Receipt) -> bool:
        central.acknowledge(envelope, receipt)
        if receipt.reason and receipt.settled and receipt.reason not in told:
            told.add(receipt.reason)
            log.warning("%s: refused a packet: %s", uplink.name, EXPLANATIONS[receipt.reason])
        return receipt.settled

    deliver(spool, uplink, fill=central.run, settle=settle)
