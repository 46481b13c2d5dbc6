"""Sends alerts to phones and chat services, through the Apprise library."""

import logging
import re

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType

from earmark.common.errors import EarmarkError
from earmark.gateway.integrations.dispatcher import Sender
from earmark.gateway.integrations.messages import Notification
from earmark.transport.outage import Unreachable

TIMEOUT_SECONDS = 20

# These libraries log URLs and tokens, so their records must not reach the gateway's log.
for _name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())


def service_of(url: str) -> NotifyBase:
    # Without these masks, messages would make phones fetch Apprise's logo from the internet.
    asset = AppriseAsset(app_id="earmark", app_desc="earmark", image_url_mask="", image_url_logo="")
    if (service := Apprise.instantiate(url, asset=asset)) is None:
        raise EarmarkError("this is not a URL that Apprise can use; one for ntfy is ntfys://ntfy.sh/TOPIC")
    # A retry goes to the whole URL, so one wrong recipient would make the others get dozens of copies.
    if len(service) > 1:
        raise EarmarkError(f"this URL has {len(service)} recipients; add an output for each of them")
    return service


class AppriseService(Sender):
    def __init__(self, url: str) -> None:
        self._url = url

    def send(self, notification: Notification) -> None:
        service = service_of(self._url)
        kind = NotifyType.FAILURE if notification.critical else NotifyType.WARNING
        text, title = notification.text, notification.name
        with Apprise(service).notify(text, title, kind, NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS) as result:
            if not result:
                # Apprise's explanation can quote a token, so only the status is taken from it.
                status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                raise Unreachable(f"answers with status {status[1]}" if status else "cannot be reached")
