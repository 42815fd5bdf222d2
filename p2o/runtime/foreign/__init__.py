"""The engines whose libraries convert an ONNX file to a format of their own, and may crash on one they dislike."""
