"""Turns a checkpoint into a verified ONNX model folder."""
