"""How many documents a second one core can finish when the encoder costs it nothing, as beside a GPU.

python benchmarks/replay.py KB CORPUS [--gpu-tokens N]

The encoder's outputs are stored once, and then replayed through a worker's own code, from the request's
bytes to the answer's. Times are CPU times.
"""

import argparse
import math
import pickle
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from nerlink import Linker
from nerlink.corpora import read_corpus
from nerlink.model.encoded import EncodedWindow
from nerlink.model.windows import Window
from nerlink_client.v1.linker_pb2 import LinkRequest
from nerlink_server.failures import Failure
from nerlink_server.grpc_exchange import GrpcExchange
from nerlink_server.linking import Linking
from nerlink_server.settings import CAPACITY_OF_DEVICE, ServerSettings

_BATCH_TOKENS = CAPACITY_OF_DEVICE["cuda"].batch_tokens


class Replay:
    """Stands in for the shared encoder. A worker still pays for pickling and unpickling."""

    def __init__(self) -> None:
        self.tokens = 0
        self._replies: dict[bytes, bytes] = {}

    def encode(self, linker: Linker, windows: Sequence[Window]) -> list[EncodedWindow]:
        if (order := pickle.dumps(windows)) not in self._replies:
            self._replies[order] = pickle.dumps(linker.encode(windows), pickle.HIGHEST_PROTOCOL)
            self.tokens += sum(map(len, windows))
        return pickle.loads(self._replies[order])


def cpu_seconds(linking: Linking, linker: Linker, bodies: Sequence[bytes], batch_size: int) -> float:
    started = time.process_time()
    for start in range(0, len(bodies), batch_size):
        batch = [
            linking.prepare(linker, GrpcExchange(body, linker.info)) for body in bodies[start:][:batch_size]
        ]
        linking.link(linker, [text for each in batch for text in each.texts])
        for each in batch:
            if isinstance(answer := linking.answer(linker, each), Failure):
                raise SystemExit(answer.message)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kb", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--documents", type=int, default=250)
    parser.add_argument("--batch-size", type=int, default=32, help="documents")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--gpu-tokens", type=float, nargs="+", default=[1e5, 1e6], help="a GPU's, each second"
    )
    arguments = parser.parse_args()
    documents = list(read_corpus(arguments.corpus))[: arguments.documents]
    bodies = [LinkRequest(text=document.text).SerializeToString() for document in documents]
    linker, replay = Linker.load(kb=arguments.kb, device="cpu", threads=1), Replay()
    linking = Linking(ServerSettings(), _BATCH_TOKENS, replay.encode, lambda: None)
    with threadpool_limits(1):
        _, *rounds = (
            cpu_seconds(linking, linker, bodies, arguments.batch_size) for _ in range(1 + arguments.rounds)
        )
    seconds = statistics.median(rounds)
    print(
        f"one core finishes {len(bodies) / seconds:.0f} documents/s, {replay.tokens / seconds:,.0f} tokens/s"
    )
    for tokens in arguments.gpu_tokens:
        workers = math.ceil(tokens * seconds / replay.tokens)
        print(f"a GPU that reads {tokens:,.0f} tokens/s needs {workers} workers, and a core for the front")


if __name__ == "__main__":
    main()
