"""One encoder's weights in the kernels' form, and the call that runs them."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nerlink.arrays import Array, bounds_of, expand_ranges
from nerlink.cores import usable_cores
from nerlink.errors import NerlinkError
from nerlink.model.int8.kernels import Layer, Matrix, Norm, Transformer, usable_kernels
from nerlink.model.int8.layouts import Layout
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
        is_centred: bool = True,
        tagger: str = "",
        exit_: str = "",
    ) -> None:
        """`prefix`, `tagger` and `exit_` begin the names of the transformer's and of those parts' weights."""
        self._weights, self._kernel, self._threads = weights, usable_kernels()[kernel], threads
        self._pointed_to: list[Array] = []
        self._positions = weights.floats(f"{prefix}.embeddings.position_embeddings.weight")
        self._positions = self._positions[layout.first_position :]
        if (types := f"{prefix}.embeddings.token_type_embeddings.weight") in weights:
            self._positions = self._positions + weights.floats(types)[0]
        width, hidden = layout.width, layout.hidden
        shapes = [*[(width, width)] * 4, (hidden, width), (width, hidden)]
        layers = [
            Layer(
                *(
                    self._matrix(f"{prefix}.{part}", *shape)
                    for part, shape in zip(parts[:6], shapes, strict=True)
                ),
                *(self._norm(f"{prefix}.{part}", width) for part in parts[6:]),
            )
            for parts in layout.layers
        ]
        model = self._model = Transformer(len(layers), layout.heads, 0, is_centred, layout.epsilon)
        model.first = self._norm(f"{prefix}.embeddings.LayerNorm", width)
        model.layers = (Layer * len(layers))(*layers)
        if exit_:
            model.exit_gains = self._floats(f"{exit_}.gain", width)
            model.exit_widen = self._matrix(f"{exit_}.adapter.0", width // 2, width)
            model.exit_narrow = self._matrix(f"{exit_}.adapter.2", width, width // 2)
        if tagger:
            count = model.tag_count = len(weights.stored(f"{tagger}.bias"))
            model.tag_weights = self._floats(f"{tagger}.weight", count, width)
            model.tag_biases = self._floats(f"{tagger}.bias", count)
        self._width = width

    def run(self, embedded: Array, lengths: Array) -> tuple[Array, Array]:
        """States and tag logits, from the token embeddings of windows that lie end to end."""
        lengths = np.ascontiguousarray(lengths, np.int32)
        bounds = bounds_of(lengths)
        if embedded.shape != (bounds[-1], self._width) or not lengths.all():
            raise ValueError("each window needs at least one token, and each token one embedding")
        states = self._positions[expand_ranges(np.zeros_like(lengths), lengths)[1]]
        states += embedded
        tags = np.empty((len(states), self._model.tag_count), np.float32)

        def run_part(first: int, stop: int) -> None:
            places = (lengths[first:], states[bounds[first] :], tags[bounds[first] :])
            own_lengths, own_states, own_tags = (each.ctypes.data for each in places)
            if not self._kernel(self._model, own_lengths, stop - first, own_states, own_tags):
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

    def _matrix(self, name: str, rows: int, columns: int) -> Matrix:
        codes = self._weights.stored(f"{name}.weight")
        if codes.dtype == np.int8:
            scales = self._weights.scales(f"{name}.weight")
        else:
            floats = codes.astype(np.float32)
            scales = np.maximum(np.abs(floats).max(axis=1, keepdims=True), 1e-20) / _STEPS_OF_FLOATS
            codes = np.rint(floats / scales).astype(np.int8)
        return Matrix(
            rows,
            columns,
            self._address(name, codes, rows, columns),
            self._address(name, codes.sum(axis=1, dtype=np.int32), rows),
            self._address(name, scales, rows, 1),
            self._floats(f"{name}.bias", rows),
        )

    def _norm(self, name: str, width: int) -> Norm:
        return Norm(self._floats(f"{name}.weight", width), self._floats(f"{name}.bias", width))

    def _floats(self, name: str, *shape: int) -> int:
        return self._address(name, self._weights.floats(name), *shape)

    def _address(self, name: str, values: Array, *shape: int) -> int:
        """The kernels trust every size, so each is checked here."""
        if values.shape != shape:
            raise NerlinkError(
                f"the model's {name} has the shape {values.shape}, and its blueprint says {shape}"
            )
        self._pointed_to.append(np.require(values, requirements=("C", "A")))
        return self._pointed_to[-1].ctypes.data
