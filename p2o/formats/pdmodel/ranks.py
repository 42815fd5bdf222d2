"""Before Paddle 2.5 no tensor had rank 0, and a slice only got it in 2.6. Ops gave the shape [1] in its place."""

from __future__ import annotations

import re

from p2o.formats.pdmodel.source import Results, Source

_LAST_WITH_OLD_RANKS = (2, 5)
_DROPS_AXES = re.compile(
    r"reduce_\w+|arg_(max|min)|mean|mode|nanmedian|kthvalue|logsumexp|(frobenius|l1|p|squared_l2)_norm|dist|size"
    r"|allclose|equal_(all|reduce)|is_empty|(kldiv|nll)_loss|dot|multi_dot|matmul(_v2)?|einsum|trace|determinant"
    r"|(strided_)?slice|squeeze2?|gather_nd|unbind|unstack"
)


def keep_old_ranks(op: Source, results: Results) -> Results:
    """Puts an axis on each result that has none, where the file declares the shape [1]."""
    if op.release > _LAST_WITH_OLD_RANKS or not _DROPS_AXES.fullmatch(op.type):
        return results
    kept = dict(results)
    for slot in results.keys() & op.outputs.keys():
        if op.importer.declaration(op.scope, op.outputs[slot][0]).dims == (1,):
            values = results[slot] if isinstance(results[slot], list) else [results[slot]]
            op.changed_since = op.changed_since or "a result of shape [1] now has the shape []"
            kept[slot] = [op.emit("legacy.at_least_1d", value) for value in values]
    return kept
