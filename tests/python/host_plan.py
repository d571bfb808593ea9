"""Stands in for a fused function's kernels, in tests that would compile one for each line."""

import numpy as np
from kerna._compiler.fusion.graph import needed, result_shape


class HostPlan:
    """Evaluates a graph with NumPy. It takes the place of `Fused._plan`."""

    is_general = False

    def __init__(self, graph, context, shapes, slot_count, target):
        self.results, self.context, self.target = graph.results, context, target

    def run(self, slots, stream):
        known = {}
        for node in needed(self.results):
            args = [known[arg] for arg in node.args]
            if args:
                result_shape(node.name, [each.shape for each in args], node.detail)
            with np.errstate(all="ignore"):
                known[node] = np.asarray(self.evaluate(node, args, slots)).astype(node.type.dtype)
        if self.target is None:
            return [self.context.to_device(known[node]) for node in self.results]
        slots[self.target][...] = known[self.results[0]]
        return [slots[self.target]]

    @staticmethod
    def evaluate(node, args, slots):
        match node.name:
            case "argument" | "number":
                return slots[node.detail]
            case "constant" | "literal":
                return node.detail
            case "cast":
                return args[0]
            case "fill":
                return np.broadcast_to(args[0], args[1].shape)
            case "scan":
                return getattr(np, node.detail.operation).accumulate(args[0], *node.detail.axes)
            case "reduce":
                name, axes, keepdims, is_mean = node.detail
                if name.startswith("arg"):
                    axis = axes[0] if len(axes) == 1 else None
                    return getattr(np, name)(args[0], axis, keepdims=keepdims)
                reduce = np.mean if is_mean else getattr(np, name).reduce
                return reduce(args[0], axes, keepdims=keepdims)
        return getattr(np, node.name)(*args)
