"""What an operator can choose about a server."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import get_args

from nerlink.errors import InputError
from nerlink.formats.uris import UriStyle
from nerlink.limits import MAX_TEXT_CHARS
from nerlink_client.protocol import DEFAULT_HOST, DEFAULT_PORT
from nerlink_server.other_sites import SitePolicy

_INT32_MAX = 2**31 - 1
_DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """The settings whose defaults depend on the device."""

    batch_tokens: int
    """Tokens in a batch."""
    concurrent_batches: int
    """Batches of short requests in each worker at once, and in the shared encoder."""
    max_pending_requests: int
    """Requests in progress, over all callers."""
    max_pending_bytes: int
    """Bytes of large requests in progress past which no further large one starts."""
    max_working_bytes: int
    """Memory for encoded texts, ranking and unsent answers, past which admitted requests wait."""
    max_stream_requests: int
    """Unanswered requests read from one stream."""


_WORKERS_OF_CAPACITY = {"cpu": 2, "cuda": 8}
"""The limits below are for each so many workers."""
CAPACITY_OF_DEVICE = {
    # A CPU gains nothing from larger batches, and every waiting request pays for their length.
    "cpu": Capacity(
        batch_tokens=2_048,
        concurrent_batches=1,
        max_pending_requests=256,
        max_pending_bytes=1_000_000,
        max_working_bytes=400_000_000,
        max_stream_requests=64,
    ),
    # A worker ranks one batch while the other is on the device.
    "cuda": Capacity(
        batch_tokens=16_384,
        concurrent_batches=2,
        max_pending_requests=1_024,
        max_pending_bytes=4_000_000,
        max_working_bytes=2_000_000_000,
        max_stream_requests=384,
    ),
}


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    """0 takes any free port."""
    http_port: int | None = None
    """None serves no HTTP."""
    health_port: int | None = None
    """A further port with gRPC health alone, never under TLS."""
    max_connection_age: float | None = None
    """Seconds after which a client is asked to reconnect. Calls in progress go on."""
    max_connections: int = 4_096
    """For each port."""
    idle_seconds: float = 120
    """A connection without a call is closed after this."""
    read_seconds: float = 60
    """How long a single call's request may take to arrive, and an answer to be read."""

    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    """Clients must show a certificate from one of these authorities."""
    token_file: Path | None = None
    """Bearer tokens, one a line. It takes the place of `token`."""
    token: str | None = field(default=None, repr=False)
    allow_anonymous: bool = False
    """Listen beyond loopback with neither a token nor client certificates."""
    allow_host: Sequence[str] = ()
    """Names that HTTP callers may know the server by, beside `localhost`, `host` and addresses."""
    allow_origin: Sequence[str] = ()
    """Sites whose pages may call over HTTP."""

    workers: int = 1
    """One is part of the server's own process. Of several, each is a process."""
    threads: int | None = None
    """CPU threads, which several workers divide among them. None is the usable cores."""
    shared_encoder: bool = False
    """Run the encoder in the server's own process for all workers, as is always done on a GPU."""

    # As in Capacity. None suits the device.
    batch_tokens: int | None = None
    concurrent_batches: int | None = None
    max_pending_requests: int | None = None
    max_pending_bytes: int | None = None
    max_working_bytes: int | None = None
    max_stream_requests: int | None = None

    max_streams: int = 4_096
    max_text_chars: int = MAX_TEXT_CHARS
    max_text_tokens: int = 250_000
    """Twice what the longest text has in English. Each takes 2 kB until the text is answered."""
    grace_seconds: float = 25
    """How long a stopping server goes on answering what it has admitted."""
    stall_seconds: float = 60
    """How long a stage may go without progress before it counts as hung."""
    kb_poll_seconds: float = 0.5
    """How often to look for a new version in the KB's folder. 0 never looks."""
    nif_uris: UriStyle = "wikipedia"
    otel_endpoint: str | None = None
    """The URL of an OTLP/gRPC collector. None sends no traces."""

    def __post_init__(self) -> None:
        for name, least, most in (
            ("port", 0, 65_535),
            ("http_port", 0, 65_535),
            ("health_port", 0, 65_535),
            ("max_connection_age", 0.1, 20 * _DAY),  # gRPC counts milliseconds in 32 bits
            ("max_connections", 1, 1_000_000),
            ("idle_seconds", 0.1, 20 * _DAY),
            ("read_seconds", 0.1, _DAY),
            ("workers", 1, 1_024),
            ("threads", 1, 1_024),
            ("batch_tokens", 1, _INT32_MAX),
            ("concurrent_batches", 1, 1_024),
            ("max_pending_requests", 1, _INT32_MAX),
            ("max_pending_bytes", 1, 2**62),
            ("max_working_bytes", 1, 2**62),
            ("max_stream_requests", 1, _INT32_MAX),
            ("max_streams", 1, _INT32_MAX),
            ("max_text_chars", 1, MAX_TEXT_CHARS),
            ("max_text_tokens", 1, _INT32_MAX),
            ("grace_seconds", 0, _DAY),
            ("stall_seconds", 0.1, _DAY),
            ("kb_poll_seconds", 0, _DAY),
        ):
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise InputError(f"{name} is {value}; it must be between {least} and {most}")
        if not self.host:
            raise InputError("host is empty; use 0.0.0.0 to listen on every interface")
        for one, other in (("port", "http_port"), ("port", "health_port"), ("http_port", "health_port")):
            if (port := getattr(self, one)) and port == getattr(self, other):
                raise InputError(f"{one} and {other} are both {port}; they must differ")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InputError("TLS needs both tls_cert and tls_key")
        if self.tls_client_ca is not None and self.tls_cert is None:
            raise InputError("tls_client_ca needs tls_cert and tls_key too")
        if self.nif_uris not in get_args(UriStyle):
            raise InputError(f"nif_uris must be one of {', '.join(get_args(UriStyle))}")
        if self.otel_endpoint is not None and not self.otel_endpoint.startswith(("http://", "https://")):
            raise InputError("otel_endpoint must start with http:// or https://")
        self.site_policy()

    @property
    def authenticates(self) -> bool:
        return (self.token, self.token_file, self.tls_client_ca) != (None, None, None)

    def site_policy(self) -> SitePolicy:
        """A site that points its name at the server gains no token by that, and no client certificate."""
        if isinstance(self.allow_host, str) or isinstance(self.allow_origin, str):
            raise InputError("allow_host and allow_origin must be sequences, not one string")
        any_host = self.authenticates and not self.allow_host
        return SitePolicy(self.allow_host, self.allow_origin, own_name=self.host, any_host=any_host)

    def shares_encoder_on(self, device: str) -> bool:
        return self.workers > 1 and (self.shared_encoder or device == "cuda")

    def capacity_on(self, device: str) -> Capacity:
        usual = CAPACITY_OF_DEVICE[device]
        factor = math.ceil(self.workers / _WORKERS_OF_CAPACITY[device])
        limits = {name: factor * value for name, value in asdict(usual).items() if name.startswith("max_")}
        chosen = {each.name: getattr(self, each.name) for each in fields(Capacity)}
        return replace(usual, **limits | {k: v for k, v in chosen.items() if v is not None})
