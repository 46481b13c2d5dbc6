"""How every model's graphs are loaded into ONNX Runtime."""

from collections.abc import Mapping
from typing import Any

import onnxruntime


def session(graph: bytes, settings: Mapping[str, str] = {}) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # inputs are small: cores are better spent on separate streams
    options.log_severity_level = 4
    for name, value in settings.items():
        options.add_session_config_entry(name, value)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
