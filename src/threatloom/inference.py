"""ONNX Runtime sessions, set up one way for every model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from threatloom.errors import ThreatloomError, UsageError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def _has_vnni() -> bool:
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", ())
    return bool({"AVX512_CLX", "AVX512_ICL"}.intersection(found))


def chosen_threads() -> int:
    """What THREATLOOM_THREADS says; 0 stands for one a core."""
    threads = os.environ.get("THREATLOOM_THREADS") or "0"
    if not threads.isdecimal():
        raise UsageError(f"THREATLOOM_THREADS is {threads!r}; set it to a number.")
    return int(threads)


def open_session(path: Path, threads: int | None = None) -> "InferenceSession":
    """A CPU session, by default on the chosen number of threads."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or chosen_threads()
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # every input has another length
    # Several sessions take turns, and an idle one must not spin on the cores that the next needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not _has_vnni():  # then int8 products overflow on x86 without this slower mode
        options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ThreatloomError(
            f"{path}: cannot load the model: {error}. If it is in the cache, delete its folder."
        ) from error
