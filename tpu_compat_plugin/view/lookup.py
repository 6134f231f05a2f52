"""Search, and the table of op types."""

from __future__ import annotations

from collections import Counter, defaultdict

from tpu_compat_plugin.graph.model import Node
from tpu_compat_plugin.view.details import node_link
from tpu_compat_plugin.view.facts import Facts
from tpu_compat_plugin.view.ids import Json

MOST_RESULTS = 50
_MOST_REASONS = 3
_STATUS_ORDER = ("unsupported", "unknown", "host", "supported", "removed")


class SearchIndex:
    """The HTML report stores `texts` and filters them the same way, in frontend/src/sources/embedded.js."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        flagged = facts.marks.findings.own
        # Best results first: nodes with a finding, then those that compute something.
        self.nodes = sorted(facts.graph.nodes(), key=lambda node: 0 if node in flagged else 2 - bool(node.inputs))
        self.texts = [f"{node.name} op:{node.op} {self._source(node) or ''}".lower() for node in self.nodes]

    def _source(self, node: Node) -> str | None:
        origin = self._facts.graph.logged.origins(node.place)
        lines = (origin.user, origin.library) if origin else ()
        return " ".join(f"{line.file}:{line.line}" for line in lines if line) or None

    def result(self, node: Node) -> Json:
        return node_link(node) | {"function": node.body.function, "source": self._source(node)}

    def search(self, query: str) -> Json:
        """Nodes that match every word. `op:Mul` matches that op type alone."""
        words = query.lower().split()
        matches = range(len(self.texts)) if words else []
        texts = self.texts
        for word in dict.fromkeys(words):
            needle = f" {word} " if word.startswith("op:") else word
            matches = [index for index in matches if needle in texts[index]]
        return {
            "total": len(matches),
            "results": [self.result(self.nodes[at]) for at in matches[:MOST_RESULTS]],
        }


def ops_table(facts: Facts) -> Json:
    """A row for each op type and status, worst first."""
    reasons: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for node in facts.graph.nodes():
        status = facts.status(node)
        reasons[node.op, status.kind][status.reason] += 1
    rows = [
        {
            "op": op,
            "status": kind,
            "count": counts.total(),
            "reasons": [reason for reason, _ in counts.most_common(_MOST_REASONS)],
        }
        for (op, kind), counts in sorted(
            reasons.items(), key=lambda entry: (_STATUS_ORDER.index(entry[0][1]), -entry[1].total())
        )
    ]
    return {"rows": rows}
