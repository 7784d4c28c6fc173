"""Where the component's texts are linked: in this process, or on a server."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import nerlink_client
from nerlink.options import LinkOptions, Request
from nerlink_client.document_form import MentionLike
from nerlink_client.requests import Spans

if TYPE_CHECKING:
    from nerlink.linker import Linker

Texts = Sequence[tuple[str, Spans | None]]
Answer = Sequence[MentionLike] | Exception
Opened = TypeVar("Opened")


class Backend(ABC, Generic[Opened]):
    """Opens its linker or client at first use, in each process: neither survives a fork or a pickle."""

    def __init__(self) -> None:
        self._of_process: dict[int, Opened] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_of_process": {}}

    @abstractmethod
    def link(self, texts: Texts) -> list[Answer]:
        """For each text its mentions, or why it has none."""

    @abstractmethod
    def _open(self) -> Opened: ...

    def _opened(self) -> Opened:
        if os.getpid() not in self._of_process:
            self._of_process[os.getpid()] = self._open()
        return self._of_process[os.getpid()]


class InProcess(Backend["Linker"]):
    def __init__(
        self,
        options: Mapping[str, Any],
        model: str | None,
        kb: str | Mapping[str, str | None] | None,
        small: bool,
    ) -> None:
        super().__init__()
        # Every KB that is loaded for this one component is meant to be asked.
        every_kb = LinkOptions(kbs=tuple(kb) if isinstance(kb, Mapping) else None)
        self._options = LinkOptions(**_known("options", options, LinkOptions)).over(every_kb)
        self._model, self._kb, self._small = model, kb, small

    def link(self, texts: Texts) -> list[Answer]:
        # FAISS's OpenMP team belongs to the thread that calls it, and a fork of that thread waits for the
        # team for ever. `nlp.pipe(n_process=2)` forks, so the work goes to a thread that ends with the call.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._link, texts).result()

    def _link(self, texts: Texts) -> list[Answer]:
        requests = [Request(text, spans) for text, spans in texts]
        return list(self._opened().link_many(requests, self._options, return_errors=True))

    def _open(self) -> "Linker":
        try:
            from nerlink.linker import Linker

            return Linker.load(self._model, self._kb, small=self._small)
        except ModuleNotFoundError as error:
            error.add_note(
                "To link in this process, install nerlink's `cpu` or `gpu` extra; or give a target."
            )
            raise


class OnServer(Backend[nerlink_client.Client]):
    def __init__(
        self,
        options: Mapping[str, Any],
        target: str | Sequence[str],
        tls: bool | Mapping[str, str] | None,
        allow_plaintext_token: bool,
        timeout: float | None,
    ) -> None:
        super().__init__()
        self._options = nerlink_client.LinkOptions(**_known("options", options, LinkOptions))
        if isinstance(tls, Mapping):
            self._tls: nerlink_client.Tls | None = nerlink_client.Tls(
                **_known("tls", tls, nerlink_client.Tls)
            )
        else:
            self._tls = nerlink_client.Tls() if tls else None
        self._target, self._allow_plaintext_token, self._timeout = target, allow_plaintext_token, timeout

    def link(self, texts: Texts) -> list[Answer]:
        requests = [nerlink_client.Request(text, spans) for text, spans in texts]
        results = self._opened().link_many(requests, self._options, timeout=self._timeout)
        return [result.outcome for result in results]

    def _open(self) -> nerlink_client.Client:
        return nerlink_client.Client(
            self._target,
            tls=self._tls,
            token=os.environ.get("NERLINK_TOKEN") or None,
            allow_plaintext_token=self._allow_plaintext_token,
        )


def _known(name: str, given: Mapping[str, Any], form: Any) -> Mapping[str, Any]:
    known = [field.name for field in fields(form)]
    for key in given:
        if key not in known:
            raise ValueError(f"nerlink: {name}.{key} is unknown; there are {', '.join(known)}")
    return given
