"""OpenVINO, imported with its telemetry off. Nothing else imports it directly."""

import sys

# Merely importing OpenVINO reports to Intel, unless this package of its own cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
from openvino import opset13 as opset  # noqa: E402

__all__ = ["openvino", "opset"]
