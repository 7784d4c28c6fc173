"""A batch's token states, which stay on the device. Only the sums of some of them come back."""

from dataclasses import dataclass

import numpy as np
import onnxruntime

from nerlink.arrays import Array


@dataclass(frozen=True, eq=False)
class HeldBatch:
    states: onnxruntime.OrtValue
    """By window and token. The device's memory is freed with this."""
    summing: onnxruntime.InferenceSession

    def sums(self, starts: Array, stops: Array) -> Array:
        rows = starts[:, None] + np.arange((stops - starts).max())
        is_own = rows < stops[:, None]
        # What stands at a padded place need not be a number, so the first row is read again and counts for 0.
        inputs = {
            "rows": np.where(is_own, rows, starts[:, None]).astype(np.int64),
            "weights": is_own[:, None].astype(np.float32),
        }
        binding = self.summing.io_binding()
        binding.bind_ortvalue_input("states", self.states)
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        binding.bind_output("sums", "cpu")
        self.summing.run_with_iobinding(binding)
        return np.asarray(binding.copy_outputs_to_cpu()[0][:, 0])


def summing_graph(width: int) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes = [
        helper.make_node("Reshape", ["states", "as_rows"], ["all"]),
        helper.make_node("Gather", ["all", "rows"], ["chosen"]),
        helper.make_node("MatMul", ["weights", "chosen"], ["sums"]),  # ReduceSum would need cuDNN
    ]
    inputs = [
        helper.make_tensor_value_info("states", TensorProto.FLOAT, ["batch", "length", width]),
        helper.make_tensor_value_info("rows", TensorProto.INT64, ["range", "longest"]),
        helper.make_tensor_value_info("weights", TensorProto.FLOAT, ["range", 1, "longest"]),
    ]
    outputs = [helper.make_tensor_value_info("sums", TensorProto.FLOAT, ["range", 1, width])]
    graph = helper.make_graph(
        nodes, "sums", inputs, outputs, [numpy_helper.from_array(np.array([-1, width]), "as_rows")]
    )
    return bytes(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )
