"""An expression as a graph, and its Rust text: in one line, and in steps."""

import math
from collections import Counter
from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Node:
    """One operation. Nodes are equal by identity, so one that is mentioned twice is shared."""

    # Rust, with {0}, {1} and so on for the operands.
    text: str
    operands: tuple["Node", ...]
    shape: Shape
    element: str
    # No element is larger than this.
    bound: float
    # How far two right answers may differ, given that sums may be taken in any order.
    error: float = 0
    # If set, `text` makes an input before the clock starts, and this method borrows it.
    borrow: str = ""
    # Whether it needs brackets as an operand.
    infix: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def graph(self) -> list["Node"]:
        """Each node once, operands first."""
        below = (node for operand in self.operands for node in operand.graph())
        return [*dict.fromkeys(below), self]


class Line:
    def __init__(self, root: Node) -> None:
        self.root = root
        nodes = root.graph()
        self.inputs = {n: f"x{k}" for k, n in enumerate(n for n in nodes if n.borrow)}
        self.operations = [node for node in nodes if not node.borrow]

    def shapes(self) -> str:
        inputs = (f"{name}: {node.element}{list(node.shape)}" for node, name in self.inputs.items())
        return f"{', '.join(inputs)} -> {self.root.element}{list(self.root.shape)}"

    def setup(self) -> str:
        return " ".join(
            f"let {name} = {node.text}; let {name} = {name}.{node.borrow}();"
            for node, name in self.inputs.items()
        )

    def fused(self, assigns: bool = False) -> str:
        """Gives a new tensor, or assigns to `out`."""
        mentions = Counter(operand for node in self.operations for operand in node.operands)
        texts = dict(self.inputs)
        statements: list[str] = []
        for node in self.operations:
            text = node.text.format(*(texts[operand] for operand in node.operands))
            if mentions[node] > 1:
                texts[node] = f"e{len(statements)}"
                statements.append(f"let {texts[node]} = {text};")
            else:
                texts[node] = bracketed(node, text)
        last = f"out.assign({texts[self.root]});" if assigns else f"{texts[self.root]}.to_tensor()"
        return " ".join([*statements, last])

    def staged(self) -> list[str]:
        """The text of each operation, on the tensors `t0`, `t1` and so on of those before."""
        texts = dict(self.inputs)
        texts.update((node, f"t{k}.view()") for k, node in enumerate(self.operations))
        return [
            bracketed(node, node.text.format(*(texts[operand] for operand in node.operands)))
            for node in self.operations
        ]

    def buffers(self) -> str:
        """Makes the tensors of all steps but the last."""
        texts = enumerate(self.staged()[:-1])
        return " ".join(f"let mut t{k} = {text}.to_tensor();" for k, text in texts)

    def steps(self, assigns: bool) -> str:
        """Gives a new tensor, or assigns to the buffers and then to `out`."""
        *earlier, last = self.staged()
        if not assigns:
            return f"{self.buffers()} {last}.to_tensor()"
        statements = (f"t{k}.assign({text});" for k, text in enumerate(earlier))
        return " ".join([*statements, f"out.assign({last});"])


def bracketed(node: Node, text: str) -> str:
    return f"({text})" if node.infix else text
