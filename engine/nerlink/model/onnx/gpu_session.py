"""One transformer as a GPU runs it. Given the CPU's provider, the same code runs without a GPU."""

import contextlib
import functools
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from nerlink.arrays import Array
from nerlink.errors import NerlinkError
from nerlink.model.onnx.held_batch import HeldBatch, summing_graph
from nerlink.model.tokens import OPEN_SHAPE

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"

# Of the outputs' norm. Rounding to float16 gives about 0.002; an overflow or a wrong kernel far more.
_TOLERATED_ERROR = 0.02
# Layer normalization sums squares, which float16 does badly.
_PROVIDER_OPTIONS = {CUDA: {"enable_skip_layer_norm_strict_mode": "1"}, CPU: {}}


def open_session(
    graph: Path | bytes, provider: str, options: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    """Never moves to the CPU by itself, as ONNX Runtime would: neither now, nor when a run fails."""
    session = onnxruntime.InferenceSession(
        graph, options, providers=[(provider, _PROVIDER_OPTIONS[provider])], enable_fallback=0
    )
    session.disable_fallback()
    if provider not in session.get_providers():
        raise NerlinkError(f"ONNX Runtime could not load its {provider}")
    return session


def why_no_cuda(small_graph: Path) -> str | None:
    """None if a session opens on the GPU. A listed provider is no proof of that."""
    if CUDA not in onnxruntime.get_available_providers():
        return "it is the CPU build; install the gpu extra, in an environment without the cpu extra"
    # It prints its complaints, and standard output may be a stream of answers.
    with contextlib.redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    try:
        open_session(small_graph, CUDA, onnxruntime.SessionOptions())
    except Exception as error:  # ONNX Runtime's errors share no base class
        # CUDA's own words stand among several lines of C++ signatures.
        cause = re.search(r"CU\w+ failure [^;]*", str(error))
        said = (cause[0] if cause else str(error)).strip()
        return f"it needs an NVIDIA GPU with a driver for CUDA 12 ({said})"
    return None


class GpuSession:
    """Has `run` as a session does. It is checked against `reference` on `probe` before any use."""

    def __init__(
        self,
        session: onnxruntime.InferenceSession,
        reference: onnxruntime.InferenceSession,
        probe: Mapping[str, Array],
    ) -> None:
        self._session, self._provider = session, session.get_providers()[0]
        inputs = {each.name: probe[each.name] for each in reference.get_inputs()}
        expected = reference.run(None, inputs)
        self._outputs = [
            (each.name, values.ndim, values.shape[-1])
            for each, values in zip(reference.get_outputs(), expected, strict=True)
        ]
        for ours, theirs in zip(self.run(None, inputs), expected, strict=True):
            # What a fused kernel leaves at padded places is never read.
            read = inputs["mask"].astype(bool) if theirs.ndim == 3 else slice(None)
            error = np.linalg.norm(ours[read] - theirs[read]) / np.linalg.norm(theirs[read])
            if not (np.isfinite(ours).all() and error <= _TOLERATED_ERROR):
                raise NerlinkError(f"its outputs differ from the CPU's by {error:.1%}")

    def run(self, _: None, inputs: Mapping[str, Array]) -> Sequence[Array]:
        """With IO binding, the device writes straight into the arrays returned, and the GIL is free."""
        return self._run(inputs, held=0)[1]

    def run_holding(self, inputs: Mapping[str, Array]) -> tuple[HeldBatch, Array]:
        """For a window encoder: its states, left where they were computed, and its tags' logits."""
        binding, (tag_logits,) = self._run(inputs, held=1)
        return HeldBatch(binding.get_outputs()[0], self._summing), tag_logits

    @functools.cached_property
    def _summing(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return open_session(summing_graph(self._outputs[0][2]), self._provider, options)

    def _run(self, inputs: Mapping[str, Array], held: int) -> tuple[onnxruntime.IOBinding, list[Array]]:
        """The first `held` outputs stay on the device."""
        # A binding holds one call's buffers, so calls that run side by side cannot share it.
        binding = self._session.io_binding()
        contiguous = {name: np.ascontiguousarray(values) for name, values in inputs.items()}
        for name, values in contiguous.items():
            binding.bind_cpu_input(name, values)
        for name, _, _ in self._outputs[:held]:
            binding.bind_output(name, "cuda" if self._provider == CUDA else "cpu")
        outputs = []
        for name, axes, width in self._outputs[held:]:
            # A row for each window, or for each token.
            output = np.empty((*inputs["ids"].shape[: axes - 1], width), np.float32)
            binding.bind_output(name, "cpu", 0, np.float32, output.shape, output.ctypes.data)
            outputs.append(output)
        self._session.run_with_iobinding(binding)
        binding.synchronize_outputs()  # another session reads them, on a stream of its own
        return binding, outputs


def probe_inputs(vocabulary_size: int) -> dict[str, Array]:
    """Three windows of random tokens, two of them padded, for any of the transformers."""
    generator = np.random.default_rng(0)
    mask = (np.arange(32) < np.array([[32], [17], [5]])).astype(np.int64)
    shapes = generator.integers(OPEN_SHAPE, size=mask.shape)
    shapes[:, 1] = OPEN_SHAPE
    return {
        "ids": generator.integers(1, vocabulary_size, mask.shape) * mask,
        "shapes": shapes * mask,
        "mask": mask,
        "classes": np.zeros(len(mask), np.int64),
    }
