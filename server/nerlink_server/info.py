"""What GetInfo and /v1/info tell. The fields are those of the proto, which explains them."""

from dataclasses import dataclass
from importlib.metadata import version

from nerlink import limits
from nerlink.linker import Linker, LinkerInfo
from nerlink.options import LinkOptions
from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_client.results import Limits
from nerlink_server.exchange import MAX_BATCH_DOCUMENTS
from nerlink_server.lookups import MAX_ENTITY_IDS
from nerlink_server.settings import ServerSettings


@dataclass(frozen=True)
class Info(LinkerInfo):
    """What a server is serving."""

    server_version: str
    workers: int
    defaults: LinkOptions
    limits: Limits


def info_of(linker: Linker, settings: ServerSettings) -> Info:
    info = linker.info
    capacity = settings.capacity_on(info.device)
    return Info(
        **vars(info),
        server_version=version("nerlink"),
        workers=settings.workers,
        defaults=linker.defaults,
        limits=Limits(
            max_text_chars=settings.max_text_chars,
            max_spans=limits.MAX_SPANS,
            max_span_chars=limits.MAX_SPAN_CHARS,
            max_top_k=limits.MAX_TOP_K,
            max_request_bytes=MAX_REQUEST_BYTES,
            max_pending_requests=capacity.max_pending_requests,
            max_pending_bytes=capacity.max_pending_bytes,
            max_stream_requests=capacity.max_stream_requests,
            batch_tokens=capacity.batch_tokens,
            max_batch_documents=MAX_BATCH_DOCUMENTS,
            max_entity_ids=MAX_ENTITY_IDS,
            max_search_results=limits.MAX_SEARCH_RESULTS,
        ),
    )
