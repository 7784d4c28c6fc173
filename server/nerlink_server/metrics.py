"""Prometheus metrics. Each server has a registry of its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import get_args

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from nerlink.linker import Linker
from nerlink_client.protocol import Reason
from nerlink_server.machine import own_memory
from nerlink_server.records import RequestRecord, Route, Stage

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self, linker: Linker) -> None:
        self.registry = registry = CollectorRegistry()
        self.worker_ids: Callable[[], Iterable[int]] = tuple
        registry.register(_Processes(lambda: self.worker_ids()))
        self.is_stale: Callable[[str], bool] = lambda _: False
        """Of a KB, by its name."""
        registry.register(_Versions(linker, lambda name: self.is_stale(name)))

        def histogram(name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(f"nerlink_{name}", text, labels, buckets=buckets, registry=registry)

        self._requests = Counter(
            "nerlink_requests", "Requests, by how they ended", ("route", "outcome"), registry=registry
        )
        self._deaths = Counter("nerlink_worker_deaths", "Workers that died or hung", registry=registry)
        mentions = Counter("nerlink_mentions", "Mentions answered", ("result",), registry=registry)
        self._linked, self._nil = mentions.labels("linked"), mentions.labels("nil")
        links = Counter("nerlink_kb_links", "Mentions linked, by named KB", ("kb",), registry=registry)
        self._links_of_kb = {name: links.labels(name) for name in linker.kbs if name}
        self._failed_documents = Counter(
            "nerlink_failed_documents",
            "Texts that failed in an answered batch",
            ("reason",),
            registry=registry,
        )
        latency = histogram("request_seconds", "From reading a text to its answer", _SECONDS, "route")
        self._latency = {route: latency.labels(route) for route in get_args(Route)}
        stages = histogram("stage_seconds", "An answered text's time in each stage", _SECONDS, "stage")
        self._stages = {stage: stages.labels(stage) for stage in get_args(Stage)}
        self._batch_windows = histogram("batch_windows", "Windows in a batch", _powers_of_two(0, 11))
        self._batch_tokens = histogram("batch_tokens", "Tokens in a batch, unpadded", _powers_of_two(4, 16))
        self._batch_seconds = histogram("batch_seconds", "The encoder's time for a batch", _SECONDS)
        # A counter that first appears at 1 shows no increase, and would set off no alert.
        for route in get_args(Route):
            for outcome in ("OK", "CANCELLED", *Reason):
                self._requests.labels(route, outcome)
        for reason in (Reason.INVALID_INPUT, Reason.LIMIT_EXCEEDED, Reason.LINKING_FAILED):
            self._failed_documents.labels(reason)

    def add_gauge(self, name: str, text: str, read: Callable[[], float]) -> None:
        Gauge(f"nerlink_{name}", text, registry=self.registry).set_function(read)

    def count_refusal(self, route: Route, reason: Reason) -> None:
        """For a call that was refused before any text was read."""
        self._requests.labels(route, reason).inc()

    def count_worker_death(self) -> None:
        self._deaths.inc()

    def observe_request(self, record: RequestRecord) -> None:
        self._requests.labels(record.origin.route, record.outcome).inc()
        # Quick refusals would make an overloaded server look fast.
        if record.outcome == "OK":
            self._latency[record.origin.route].observe(record.ended - record.started)
            for stage, (start, end) in record.stages():
                self._stages[stage].observe(end - start)
            self._linked.inc(record.mentions - record.nil_mentions)
            self._nil.inc(record.nil_mentions)
            for name, counter in self._links_of_kb.items():
                counter.inc(record.links_of_kb.get(name, 0))
            for reason in record.failed_documents:
                self._failed_documents.labels(reason).inc()

    def observe_batch(self, windows: int, tokens: int, seconds: float) -> None:
        self._batch_windows.observe(windows)
        self._batch_tokens.observe(tokens)
        self._batch_seconds.observe(seconds)


class _Processes(Collector):
    """Prometheus' process metrics, with the workers' CPU time and their own memory added."""

    def __init__(self, worker_ids: Callable[[], Iterable[int]]) -> None:
        self._front = ProcessCollector(registry=None)
        self._worker_ids = worker_ids
        self._seconds_of_worker: dict[int, float] = {}
        """The dead stay, as a counter must not fall."""

    def collect(self) -> Iterator[Metric]:
        memory = 0
        for pid in self._worker_ids():
            with suppress(psutil.Error):
                worker = psutil.Process(pid)
                self._seconds_of_worker[pid] = sum(worker.cpu_times()[:2])
                memory += own_memory(worker)
        seconds = sum(self._seconds_of_worker.values())
        more = {"process_cpu_seconds": seconds, "process_resident_memory_bytes": memory}
        for metric in self._front.collect():
            metric.samples = [s._replace(value=s.value + more.get(metric.name, 0)) for s in metric.samples]
            yield metric


class _Versions(Collector):
    """Read at each scrape, since the KB can change."""

    def __init__(self, linker: Linker, is_stale: Callable[[str], bool]) -> None:
        self._linker = linker
        self._is_stale = is_stale
        self._server_version = version("nerlink")

    def collect(self) -> Iterator[Metric]:
        info = self._linker.info
        labels = {"model_version": info.model_version, "kb_version": info.kb_version, "device": info.device}
        yield InfoMetricFamily("nerlink", "What is served", {"server_version": self._server_version} | labels)
        versions = InfoMetricFamily("nerlink_kb", "The version of each KB")
        entities = GaugeMetricFamily("nerlink_kb_entities", "Entities in the KB")
        stale = GaugeMetricFamily("nerlink_kb_stale", "1 while the KB's current version cannot be had")
        for kb in info.kbs:
            named = {"kb": kb.name} if kb.name else {}
            versions.add_metric((), named | {"version": kb.version})
            entities.add_sample(entities.name, named, kb.entity_count)
            stale.add_sample(stale.name, named, self._is_stale(kb.name))
        yield from (versions, entities, stale)


def _powers_of_two(least: int, most: int) -> tuple[float, ...]:
    return tuple(2**exponent for exponent in range(least, most + 1))
