"""quimb's boundary matrix-product states, set up to give the marginals of an open grid."""

from typing import Any

import numpy as np

import jgt


def quimb_marginals(model: jgt.Ising, side: int, bond: int) -> Any:
    """Boundary environments of each row, and then each spin's marginal within its row."""
    import quimb.tensor as qtn

    signs, tensors = np.array([-1.0, 1.0]), []
    legs: list[list[tuple[str, np.ndarray]]] = [[] for _ in model.biases]
    for number, ((i, j), w) in enumerate(
        zip(model.edges, np.array(model.weights, float), strict=True)
    ):
        left, values, right = np.linalg.svd(np.exp(w * np.outer(signs, signs) - abs(w)))
        legs[i].append((f"e{number}", left * values**0.5))
        legs[j].append((f"e{number}", right.T * values**0.5))
    probes = []
    for node, (bias, own) in enumerate(zip(np.array(model.biases, float), legs, strict=True)):
        halves = [x for axis, (_, half) in enumerate(own, 1) for x in (half, [0, axis])]
        parts = np.einsum(np.exp(bias * signs), [0], *halves, range(len(own) + 1))
        x, y = divmod(node, side)
        tensors.append(
            qtn.Tensor(
                parts.sum(axis=0), [name for name, _ in own], [f"I{x},{y}", f"X{x}", f"Y{y}"]
            )
        )
        probes.append(qtn.Tensor(parts, ["spin", *(name for name, _ in own)]))
    network = qtn.TensorNetwork(tensors).view_as(
        qtn.TensorNetwork2D, Lx=side, Ly=side, site_tag_id="I{},{}", x_tag_id="X{}", y_tag_id="Y{}"
    )
    rows = network.compute_x_environments(max_bond=bond, cutoff=1e-28, equalize_norms=1.0)
    found = []
    for x in range(side):
        strip = rows["xmin", x] | network.select(f"X{x}") | rows["xmax", x]
        columns = [list(strip.select(f"Y{y}")) for y in range(side)]
        rights: list[list[Any]] = [[]]
        for column in columns[:0:-1]:
            rights.append([qtn.tensor_contract(*rights[-1], *column).normalize()])
        seen: list[Any] = []
        for y, column in enumerate(columns):
            rest = [tensor for tensor in column if tensor.inds != tensors[x * side + y].inds]
            weights = qtn.tensor_contract(*seen, *rest, probes[x * side + y], *rights.pop()).data
            found.append(weights / weights.sum())
            seen = [qtn.tensor_contract(*seen, *column).normalize()] if rights else []
    return np.array(found)
