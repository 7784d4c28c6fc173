"""The PyTorch networks. Each `forward` is one ONNX graph, and its arguments name the inputs."""
