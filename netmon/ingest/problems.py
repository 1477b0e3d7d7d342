"""Why there is no connection, or no data, in words that lead to the cure."""

import socket
import ssl
from dataclasses import dataclass

import aiomqtt
from paho.mqtt.client import WebsocketConnectionError

from netmon.model.errors import NetmonError

ADVICE = {
    "refused": "nothing listens at that address; check the host and port, and that the broker runs",
    "unknown_host": "the broker's host name is not known; check its spelling and the DNS",
    "unreachable": "the broker cannot be reached; check the network and firewalls",
    "not_answering": "the broker does not answer; check the network, and that the URL's scheme suits the port",
    "connection_lost": "the broker closed the connection; if it keeps on, check that the URL's scheme suits the port, "
    "and that no other program uses this client_id",
    "login_refused": "the broker refused the login; check the user name and password",
    "rejected": "the broker rejected the connection; check broker.version and broker.client_id",
    "certificate_expired": "the broker's certificate has expired; renew it, or correct this machine's clock",
    "certificate_wrong_host": "the broker's certificate is for another host; use the name that it was issued for",
    "certificate_untrusted": "the broker's certificate is not trusted; give its authority as broker.ca_file",
    "client_certificate_refused": "the broker wants a valid client certificate; check broker.cert_file and its expiry",
    "tls_failed": "the TLS handshake failed; check that the port is the broker's TLS port",
    "websocket_failed": "the WebSocket handshake failed; check the URL's port and path",
    "unreadable_file": "a password or certificate file can no longer be read",
    "subscription_refused": "the broker refused a subscription; check this user's access list",
    "no_messages": "the broker delivers nothing; check the topics, and that this user's access list allows them",
}

# OpenSSL's X509_V_ERR_ codes.
_CERTIFICATE = {10: "certificate_expired", 62: "certificate_wrong_host", 64: "certificate_wrong_host"}
# MQTT 5 reason codes, section 2.4. paho turns those of 3.1.1 into them.
_CODES = {134: "login_refused", 135: "login_refused", 141: "not_answering"}
_ERRORS = {
    NetmonError: "unreadable_file",
    ConnectionRefusedError: "refused",
    socket.gaierror: "unknown_host",
    TimeoutError: "not_answering",
    WebsocketConnectionError: "websocket_failed",
    ConnectionError: "connection_lost",
    OSError: "unreachable",
}


@dataclass(frozen=True)
class Problem:
    reason: str  # a key of ADVICE, fit for a metric's label
    detail: str = ""

    def __str__(self) -> str:
        return ADVICE[self.reason] + (f" ({self.detail})" if self.detail else "")


def diagnose(error: BaseException) -> Problem:
    """Names the cause of an error from `create_client` or from its client."""
    # aiomqtt wraps the first error in its own, and hides it from tracebacks.
    while type(error) is aiomqtt.MqttError and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return Problem(_CERTIFICATE.get(error.verify_code, "certificate_untrusted"), error.verify_message)
    if isinstance(error, ssl.SSLError):
        about_ours = any(word in str(error.reason) for word in ("CERTIFICATE", "UNKNOWN_CA"))
        return Problem("client_certificate_refused" if about_ours else "tls_failed", error.reason or "")
    if isinstance(error, aiomqtt.MqttCodeError):
        otherwise = "rejected" if isinstance(error, aiomqtt.exceptions.MqttConnectError) else "connection_lost"
        return Problem(_CODES.get(getattr(error.rc, "value", 0), otherwise), str(error.rc))
    reason = next((reason for kind, reason in _ERRORS.items() if isinstance(error, kind)), "connection_lost")
    return Problem(reason, str(error))
