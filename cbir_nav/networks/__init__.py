"""Neural networks, run with onnxruntime."""
