"""The packaged model with a tiny graph for its transformer, which makes thousands of requests cheap."""

import threading
from dataclasses import replace

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from nerlink.linker import Linker
from nerlink.model.spans import BEGIN, OUTSIDE, TAG_COUNT
from nerlink.model.tokens import SHAPE_COUNT, SPECIAL_SHAPE


class TinyNetworks:
    """Every word with a capital is a name. The heads and rankers are the real ones."""

    def __init__(self, real, width: int, device: str) -> None:
        self.device = device
        self._real = real
        tags = np.zeros((SHAPE_COUNT, TAG_COUNT), np.float32)
        for shape in range(SHAPE_COUNT):
            tags[shape, BEGIN if shape < SPECIAL_SHAPE and shape % 2 else OUTSIDE] = 10
        states = np.random.default_rng(0).normal(size=(SHAPE_COUNT, width)).astype(np.float32)
        tables = {"states": states, "tags": tags}
        graph = helper.make_graph(
            [helper.make_node("Gather", [f"{name}_table", "shapes"], [name]) for name in tables],
            "tiny",
            [helper.make_tensor_value_info("shapes", TensorProto.INT64, ["windows", "tokens"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in tables],
            [numpy_helper.from_array(table, f"{name}_table") for name, table in tables.items()],
        )
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(self, network, **inputs):
        if network == "mention_encoder":
            return self._session.run(None, {"shapes": inputs["shapes"]})
        return self._real.run(network, **inputs)


class Gate:
    """Counts what arrives, and holds it up while shut."""

    def __init__(self) -> None:
        self.arrived = []
        self.patience = 60
        self._is_open = threading.Event()
        self.open, self.shut = self._is_open.set, self._is_open.clear
        self.open()

    def hold(self, item) -> None:
        if not self._is_open.is_set():
            self.arrived.append(item)
            assert self._is_open.wait(self.patience)


class TinyLinker(Linker):
    """`device` is only a label, which chooses the server's budgets: everything runs on the CPU."""

    def __init__(self, real: Linker, device: str = "cpu") -> None:
        width = real.encode(real.prepare("a").windows)[0].states.shape[1]
        super().__init__(
            replace(real.model, networks=TinyNetworks(real.model.networks, width, device)), real.kb
        )
        self.encoder_gate, self.ranking_gate = Gate(), Gate()
        self.passes_ranking_gate = lambda text: False
        self.prepared = self.encoded = self.finished = 0

    def prepare(self, *arguments):
        self.prepared += 1
        return super().prepare(*arguments)

    def encode(self, windows):
        self.encoder_gate.hold(windows)
        self.encoded += len(windows)
        return super().encode(windows)

    def finish_many(self, jobs, *arguments):
        for job in jobs:
            if not self.passes_ranking_gate(job.tokens.text):
                self.ranking_gate.hold(job.tokens.text)
        self.finished += len(jobs)
        return super().finish_many(jobs, *arguments)
