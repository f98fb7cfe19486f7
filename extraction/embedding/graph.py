"""A builder for ONNX graphs: each call adds a node and returns the name of its output."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPERATOR_SETS = {"": 20, "com.microsoft": 1}
NodeInput = str | np.ndarray | float | list[int] | None  # A tensor's name, a constant, or an omitted input.


class GraphBuilder:
    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "tower", [], []),
            ir_version=10,
            opset_imports=[helper.make_opsetid(*item) for item in OPERATOR_SETS.items()],
        )

    def add_input(self, name: str, dtype: type, shape: list[int | str]) -> str:
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._model.graph.input.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def __call__(self, operator: str, *inputs: NodeInput, **attributes: Any) -> str:
        return self.add_node(1, operator, *inputs, **attributes)[0]

    def add_node(self, count: int, operator: str, *inputs: NodeInput, **attributes: Any) -> list[str]:
        """Add a node and return the names of its `count` outputs. `operator` may be "com.microsoft.Name"."""
        domain, _, name = operator.rpartition(".")
        nodes, names = self._model.graph.node, [self._to_tensor_name(value) for value in inputs]
        outputs = [f"{name}{len(nodes)}_{index}" for index in range(count)]
        nodes.append(helper.make_node(name, names, outputs, outputs[0], domain=domain, **attributes))
        return outputs

    def save_model(self, output: str, path: Path) -> None:
        """Write the graph, with `output` as its result, to `path`, and its weights to a .weights file beside it."""
        self._model.graph.output.append(helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
        onnx.save(self._model, path, save_as_external_data=True, location=f"{path.stem}.weights")

    def _to_tensor_name(self, value: NodeInput) -> str:
        """Return the tensor name for `value`, adding it to the graph as an initializer if it is a constant."""
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        constants = self._model.graph.initializer
        constants.append(numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array))
        constants[-1].name = f"constant{len(constants)}"
        return constants[-1].name
