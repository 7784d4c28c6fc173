"""One encoder's weights in the kernels' form, and the call that runs them."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nerlink.arrays import Array, bounds_of, expand_ranges
from nerlink.cores import usable_cores
from nerlink.errors import NerlinkError
from nerlink.kernels import Struct, ffi
from nerlink.model.int8.kernels import usable_kernels
from nerlink.model.int8.layouts import Layout
from nerlink.model.spans import TAG_COUNT
from nerlink.model.weights import Weights

# Tuned weights lie close to the 127 steps that they were once rounded to, which would undo the tuning.
_STEPS_OF_FLOATS = 113
# A thread takes about as long to start as three tokens to read, but it also reads all the weights again.
_LEAST_TOKENS_A_THREAD = 64


class Int8Encoder:
    """Activations get a scale for each token, so nothing is calibrated, and no window affects another."""

    def __init__(
        self,
        weights: Weights,
        prefix: str,
        layout: Layout,
        kernel: str,
        threads: int | None,
        *,
        copies_graph: bool = False,
        tagger: str = "",
        exit_: str = "",
    ) -> None:
        """`prefix`, `tagger` and `exit_` begin the names of the transformer's and of those parts' weights."""
        self._weights, self._kernel, self._threads = weights, usable_kernels()[kernel], threads
        self._positions = weights.floats(f"{prefix}.embeddings.position_embeddings.weight")
        self._positions = self._positions[layout.first_position :]
        if (types := f"{prefix}.embeddings.token_type_embeddings.weight") in weights:
            self._positions = self._positions + weights.floats(types)[0]
        width, hidden = layout.width, layout.hidden
        square = (width, width)
        shapes = {
            **dict.fromkeys(("query", "key", "value", "merge"), square),
            "widen": (hidden, width),
            "narrow": (width, hidden),
        }
        self._layers = [
            Struct(
                "Layer",
                **{
                    field: self._matrix(f"{prefix}.{part}", *shapes[field])
                    for field, part in zip(shapes, matrices, strict=True)
                },
                after_attention=self._norm(f"{prefix}.{first_norm}", width),
                after_feed_forward=self._norm(f"{prefix}.{second_norm}", width),
            )
            for *matrices, first_norm, second_norm in layout.layers
        ]
        self._exit = [
            self._matrix(f"{exit_}.adapter.{number}", *shape) if exit_ else None
            for number, shape in ((0, (width // 2, width)), (2, (width, width // 2)))
        ]
        self._width, self._tag_count = width, TAG_COUNT if tagger else 0
        self._model = Struct(
            "Transformer",
            layer_count=len(self._layers),
            heads=layout.heads,
            tag_count=self._tag_count,
            copies_graph=copies_graph,
            epsilon=layout.epsilon,
            first=self._norm(f"{prefix}.embeddings.LayerNorm", width),
            layers=np.concatenate(
                [np.frombuffer(ffi.buffer(each.pointer), np.uint8) for each in self._layers]
            ),
            exit_gains=self._floats(f"{exit_}.gain", width) if exit_ else None,
            exit_widen=self._exit[0],
            exit_narrow=self._exit[1],
            tag_weights=self._floats(f"{tagger}.weight", TAG_COUNT, width) if tagger else None,
            tag_biases=self._floats(f"{tagger}.bias", TAG_COUNT) if tagger else None,
        )

    def run(self, embedded: Array, lengths: Array) -> tuple[Array, Array]:
        """States and tag logits, from the token embeddings of windows that lie end to end."""
        lengths = np.ascontiguousarray(lengths, np.int32)
        bounds = bounds_of(lengths)
        if embedded.shape != (bounds[-1], self._width) or not lengths.all():
            raise ValueError("each window needs at least one token, and each token one embedding")
        states = self._positions[expand_ranges(np.zeros_like(lengths), lengths)[1]]
        states += embedded
        tags = np.empty((len(states), self._tag_count), np.float32)

        def run_part(first: int, stop: int) -> None:
            own_lengths = ffi.from_buffer("int32_t[]", lengths[first:])
            rows = [ffi.from_buffer("float[]", each[bounds[first] :]) for each in (states, tags)]
            if not self._kernel(self._model.pointer, own_lengths, stop - first, *rows):
                raise MemoryError

        parts = min(len(lengths), len(states) // _LEAST_TOKENS_A_THREAD)
        if parts > 1:
            self._threads = self._threads or usable_cores()
            parts = min(parts, self._threads)
        if parts <= 1:
            run_part(0, len(lengths))
            return states, tags
        middles = bounds[:-1] + lengths / 2
        cuts = middles.searchsorted(np.linspace(0, len(states), parts + 1)).tolist()
        own, *others = itertools.pairwise(cuts)
        # The kernels run without the GIL. Threads that end with the call leave the process safe to fork.
        with ThreadPoolExecutor(len(others)) as pool:
            futures = [pool.submit(run_part, *part) for part in others]
            run_part(*own)
        for future in futures:
            future.result()
        return states, tags

    def _matrix(self, name: str, rows: int, columns: int) -> Struct:
        codes = self._weights.stored(f"{name}.weight")
        if codes.dtype == np.int8:
            scales = self._weights.scales(f"{name}.weight")
        else:
            floats = codes.astype(np.float32)
            scales = np.maximum(np.abs(floats).max(axis=1, keepdims=True), 1e-20) / _STEPS_OF_FLOATS
            codes = np.rint(floats / scales).astype(np.int8)
        return Struct(
            "Matrix",
            rows=rows,
            columns=columns,
            codes=_shaped(name, codes, rows, columns),
            sums=codes.sum(axis=1, dtype=np.int32),
            scales=_shaped(name, scales, rows, 1),
            biases=self._floats(f"{name}.bias", rows),
        )

    def _norm(self, name: str, width: int) -> Struct:
        return Struct(
            "Norm", gains=self._floats(f"{name}.weight", width), biases=self._floats(f"{name}.bias", width)
        )

    def _floats(self, name: str, *shape: int) -> Array:
        return _shaped(name, self._weights.floats(name), *shape)


def _shaped(name: str, values: Array, *shape: int) -> Array:
    """The kernels trust every size, so each is checked here."""
    if values.shape != shape:
        raise NerlinkError(f"the model's {name} has the shape {values.shape}, and its blueprint says {shape}")
    return values
