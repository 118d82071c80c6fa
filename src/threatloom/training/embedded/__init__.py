"""Trains the embedded team and exports it to ONNX."""
