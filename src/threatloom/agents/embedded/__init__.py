"""Encoder specialists on ONNX Runtime. Every name that they give is a span of the report."""
