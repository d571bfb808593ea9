"""Runs functions beside what the compiler reads from their bytecode. Takes their text as input."""

import ast
import itertools
import sys

from kerna._compiler.front.decompile import Labelled, Leave, decompile


class Jump(Exception):
    pass


class Label:
    def __init__(self, label):
        self.label = label

    def __enter__(self):
        pass

    def __exit__(self, kind, error, _):
        return kind is Jump and error.args[0] == self.label


class AsPython(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, (Labelled, Leave)):
            text = "raise Jump({!r})" if isinstance(node, Leave) else "with Label({!r}): pass"
            (statement,) = ast.parse(text.format(node.label)).body
            statement.body = [*getattr(node, "body", ()), ast.Pass()]
            return statement
        return node


def outcome(function, *arguments):
    try:
        return function(*arguments), arguments
    except (AssertionError, ValueError) as error:
        return repr(error), arguments


def check(text):
    names = {"Jump": Jump, "Label": Label}
    exec(text, names)
    original = names["f"]
    module = ast.Module([AsPython().visit(decompile(original.__code__))], [])
    for node in ast.walk(module):
        node.lineno = node.end_lineno = node.col_offset = node.end_col_offset = 1
        node.type_params = []
    exec(compile(module, "<read>", "exec"), names)
    for i, first in itertools.product(range(12), (4, 7)):
        ours, theirs = (outcome(f, i, [first, -9, 15, 2, 600]) for f in (names["f"], original))
        assert ours == theirs, f"{text}\n{ours} is not {theirs}"


if __name__ == "__main__":
    texts = sys.stdin.read().split("\0")
    for each in texts:
        check(each)
    print(len(texts))
