"""What the sync and the async `link_batch` share."""

from collections.abc import Iterable

from nerlink_client.messages import check_size, read_result
from nerlink_client.requests import LinkOptions, Request
from nerlink_client.results import Result
from nerlink_client.stream_items import Sent, prepare_item
from nerlink_client.v1 import linker_pb2 as pb


class Batch:
    """`message` has the items that can be sent. The others fail here, and keep their places."""

    def __init__(self, items: Iterable[str | Request], options: LinkOptions | None) -> None:
        if isinstance(items, str | bytes):
            raise TypeError("link_batch takes many texts; use link for one")
        self._items = [prepare_item(position, item, options) for position, item in enumerate(items)]
        self.message = pb.LinkBatchRequest(documents=[i.message for i in self._items if isinstance(i, Sent)])
        check_size(self.message)

    def results(self, response: pb.LinkBatchResponse) -> list[Result]:
        answers = iter(response.documents)
        return [read_result(i.id, next(answers)) if isinstance(i, Sent) else i for i in self._items]
