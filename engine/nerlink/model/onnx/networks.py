"""A model folder's graphs under ONNX Runtime."""

import functools
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, cast

import onnxruntime

from nerlink.arrays import Array
from nerlink.cores import usable_cores
from nerlink.errors import InputError, NerlinkError
from nerlink.model.encoded import HoldingEncoder, PackedEncoder
from nerlink.model.files import DEFAULT_MODEL, WEIGHTS
from nerlink.model.model import Model
from nerlink.model.onnx.gpu_session import CPU, CUDA, GpuSession, open_session, probe_inputs, why_no_cuda
from nerlink.model.settings import MEANING_ENCODER, SMALL_ENCODER
from nerlink.model.weights import locate_tensors

_log = logging.getLogger(__name__)


class _Session(Protocol):
    def run(self, outputs: None, inputs: Mapping[str, Array], /) -> Sequence[Array]: ...


class OnnxNetworks:
    """Opens each graph when it is first needed, since serving never runs the entity side.

    Only transformers go to a GPU. The other networks are too small to gain from the trip.
    """

    def __init__(
        self,
        folder: Path,
        device: str = "auto",
        threads: int | None = None,
        *,
        small: bool = False,
        as_on_gpu: bool = False,
        int8: Mapping[str, Callable[[], PackedEncoder]] | None = None,
    ) -> None:
        """`int8` opens what stands in for some graphs, where they would run on the CPU."""
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"device is {device!r}; it must be auto, cpu or cuda")
        self._int8 = {name: functools.cache(opener) for name, opener in (int8 or {}).items()}
        if small and not (folder / f"{SMALL_ENCODER}.onnx").exists():
            raise InputError(f"{folder} has no small tier; train it with `small_layers`")
        self._is_small = small
        self._folder = folder
        self._asked_threads = threads
        self._as_on_gpu = as_on_gpu
        self._sessions: dict[str, _Session] = {}
        self._opening: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self.precisions: dict[str, str] = {}
        """Of each transformer that has been opened as for a GPU."""
        self.device = "cpu" if device == "cpu" else "cuda"
        try:
            if self.device == "cuda" and (reason := why_no_cuda(folder / "name_classifier.onnx")):
                raise NerlinkError(reason)
            self._open_encoder()
        except NerlinkError as error:
            if device == "cpu":
                raise
            if device == "cuda":
                raise NerlinkError(
                    f"device cuda was asked for, but ONNX Runtime cannot use a GPU: {error}"
                ) from error
            if CUDA in onnxruntime.get_available_providers():
                _log.warning("running on the CPU, since ONNX Runtime cannot use a GPU: %s", error)
            self.device = "cpu"
            self._open_encoder()

    @functools.cached_property
    def _threads(self) -> int:
        return self._asked_threads or usable_cores()

    @property
    def precision(self) -> str:
        if self.packed("mention_encoder"):
            return "int8"
        return self.precisions.get(self._graph_of("mention_encoder"), "float32")

    def packed(self, network: str) -> PackedEncoder | None:
        if network not in self._int8 or (network == "mention_encoder" and self.device == "cuda"):
            return None
        with self._opening[network]:
            return self._int8[network]()

    def open(self, network: str) -> None:
        self._session(network)

    def holding(self, network: str) -> HoldingEncoder | None:
        session = self._session(network)
        return session.run_holding if isinstance(session, GpuSession) else None

    def run(self, network: str, **inputs: Array) -> Sequence[Array]:
        return self._session(network).run(None, inputs)

    def _open_encoder(self) -> None:
        if not self.packed("mention_encoder"):
            self._session("mention_encoder")

    def _graph_of(self, network: str) -> str:
        return SMALL_ENCODER if self._is_small and network == "mention_encoder" else network

    def _session(self, network: str) -> _Session:
        with self._opening[network]:
            if network not in self._sessions:
                self._sessions[network] = self._open(network)
            return self._sessions[network]

    def _open(self, network: str) -> _Session:
        path = self._folder / f"{self._graph_of(network)}.onnx"
        # The other networks are too small to gain from threads.
        is_head = network not in ("mention_encoder", "mention_detector", MEANING_ENCODER)
        session = open_session(path, CPU, _options(1 if is_head else self._threads))
        is_transformer = any(each.name == "ids" for each in session.get_inputs())
        if is_transformer and is_head:  # a separate classifier, or the paper's entity encoder
            session = open_session(path, CPU, _options(self._threads))
        if is_transformer and (self.device == "cuda" or self._as_on_gpu):
            return self._open_for_gpu(path, session)
        return cast("_Session", session)

    def _open_for_gpu(self, path: Path, reference: onnxruntime.InferenceSession) -> GpuSession:
        """In float16 or, for a model that float16 cannot hold, in float32."""
        provider, options = (CUDA, _options(1)) if self.device == "cuda" else (CPU, _options(self._threads))
        probe = probe_inputs(*locate_tensors(self._folder / WEIGHTS)["token_weights"].shape)
        # ONNX Runtime's errors share no base class.
        try:
            from nerlink.model.onnx.float16 import float16_graph, force_rounding

            model = float16_graph(path)
            if provider == CPU:
                force_rounding(model.graph)
            session = GpuSession(open_session(model.SerializeToString(), provider, options), reference, probe)
            self.precisions[path.stem] = "float16"
            return session
        except Exception as error:
            _log.warning("%s cannot run in float16, so float32 is tried: %s", path.name, error)
        try:
            session = GpuSession(open_session(path, provider, options), reference, probe)
        except Exception as error:
            raise NerlinkError(f"{path.name} fails there: {error}") from error
        self.precisions[path.stem] = "float32"
        return session


def as_on_gpu(model: Model) -> Model:
    """`model` on the CPU, but with the graphs and the calls that a GPU gets."""
    return replace(
        model,
        networks=OnnxNetworks(model.folder or DEFAULT_MODEL, "cpu", small=model.is_small, as_on_gpu=True),
    )


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # input shapes vary
    # A thread that waits for its twin must leave its core to ranking. Alone, the encoder loses 2% by that.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
