"""Conversions to the input format of each library, and from its graph format."""

from typing import Any, TypeAlias

import numpy as np

IndexedEdges: TypeAlias = list[tuple[int, int, str]]
"""Edges as (source column index, target column index, kind)."""


def is_discrete(data: Any) -> bool:
    return data.dtype.kind in "iu"


def build_pandas_frame(data: Any) -> Any:
    """Return `data` with the column indices as names. Integer data becomes categorical."""
    import pandas as pd

    frame = pd.DataFrame(data, columns=[str(index) for index in range(data.shape[1])])
    return frame.astype(str).astype("category") if is_discrete(data) else frame


def decode_sepset_result(result: Any) -> IndexedEdges:
    """Decode a result for an array input, whose columns are named X1, X2 and so on."""
    return [(int(a[1:]) - 1, int(b[1:]) - 1, kind) for a, b, kind in result.graph.edges]


def decode_andrey_result(result: Any) -> IndexedEdges:
    return _decode_mark_matrix(result.structure.to_numpy(), tail=1, arrow=2, circle=3)


def decode_causal_learn_graph(graph: Any) -> IndexedEdges:
    return _decode_mark_matrix(graph.graph, tail=-1, arrow=1, circle=2)


def decode_tetrad_result(result: Any) -> IndexedEdges:
    """Decode edge strings such as `0 --> 1`."""
    kinds = {"-->": "->", "<--": "<-", "---": "--"}
    edges = map(str.split, result[0]["edges"])
    return [(int(a), int(b), kinds.get(kind, kind)) for a, kind, b in edges]


def decode_lingam_estimator(estimator: Any) -> IndexedEdges:
    """Decode `adjacency_matrix_`, whose entry [child, parent] is nonzero for each edge."""
    entries = np.argwhere(estimator.adjacency_matrix_).tolist()
    return [(parent, child, "->") for child, parent in entries]


def _decode_mark_matrix(matrix: Any, *, tail: int, arrow: int, circle: int) -> IndexedEdges:
    """Decode a matrix whose entry [a, b] is the mark at a of the edge between a and b."""
    source_symbols = {tail: "", arrow: "<", circle: "o"}
    target_symbols = {tail: "", arrow: ">", circle: "o"}
    kinds = {
        (source_mark, target_mark): f"{source_symbol}-{target_symbol}"
        for source_mark, source_symbol in source_symbols.items()
        for target_mark, target_symbol in target_symbols.items()
    }
    kinds[tail, tail] = "--"
    pairs = np.argwhere(np.triu(matrix)).tolist()
    return [(a, b, kinds[matrix[a, b], matrix[b, a]]) for a, b in pairs]
