"""Posts to a secret URL. The library's errors quote the URL, so failures are put in words of our own."""

import asyncio
import errno
import os
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.client import responses

import aiohttp
from yarl import URL

from netmon.model.errors import NetmonError
from netmon.publish.delivery.subscription import Subscription

TIMEOUT = 10.0
_INVALID = (400, 413, 422)  # the body is at fault; any other refusal may be mended while the events wait


class DeliveryError(Exception):
    """The message is safe to log and to show."""


class RejectedError(DeliveryError):
    """Sending the same again cannot help."""


class Endpoint:
    def __init__(self, url: str, subscription: Subscription) -> None:
        self._url = url
        token = subscription.token
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        try:
            self._tls = ssl.create_default_context(cafile=subscription.ca_file) if subscription.ca_file else None
        except OSError:
            raise NetmonError(f"cannot read {subscription.ca_file} as a certificate; save it as PEM") from None

    async def post(self, body: object) -> None:
        status = await self.request("POST", body)
        if not 200 <= status < 300:
            failure = RejectedError if status in _INVALID else DeliveryError
            raise failure(f"the receiver answered {status} {responses.get(status, '')}".strip())

    async def request(self, method: str, body: object = None) -> int:
        """The answer's status."""
        try:
            # A signed URL must go out as it was written, so only one that still needs escaping is escaped.
            url = URL(self._url, encoded=self._url.isascii() and " " not in self._url)
            # Alerts are rare: a connection kept open between them would only go stale.
            async with (
                aiohttp.ClientSession(headers=self._headers) as session,
                session.request(method, url, json=body, ssl=self._tls or True, allow_redirects=False) as reply,
            ):
                return reply.status
        except (aiohttp.ClientError, ValueError) as error:
            raise DeliveryError(_explain(error)) from None


@asynccontextmanager
async def in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT):
            yield
    except TimeoutError:
        raise DeliveryError(f"the receiver did not answer within {TIMEOUT:g} s") from None


def _explain(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "the receiver's certificate is expired, for another host, or from an authority not in ca_file"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed; check that the receiver speaks https"
        case aiohttp.ClientConnectorDNSError():
            return "the receiver's host name does not resolve"
        case aiohttp.ClientConnectorError():
            return f"cannot connect to the receiver: {os.strerror(error.errno or errno.ECONNREFUSED)}"
        case ValueError():
            return "the receiver's URL is not valid"
    return "the receiver broke off, or does not speak HTTP"
