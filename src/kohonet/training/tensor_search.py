"""The winner search in PyTorch. Scores in float32 settle the clear cases, and scores in float64 nearly all the rest.

A row is settled when its best scores lie further apart than rounding could have moved them. True ties are left over.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kohonet.training.codebook import typical_point, unit_length

UNSETTLED = -1
SCORES = {"cuda": 1 << 26, "cpu": 1 << 19}  # held at once: enough to fill a GPU, or few enough to stay in cache
NORMS = {"manhattan": 1.0, "chebyshev": math.inf}


class Terms(NamedTuple):
    """What scores are made from, in one precision."""

    points: Tensor  # (units, columns)
    squares: Tensor  # of each value of the points
    squared_lengths: Tensor  # (units,)


class TensorCodebook:
    """Prototypes on a device. Rows come as float64 tensors on that device, with NaN for a gap."""

    def __init__(self, prototypes: NDArray[np.float64], metric: str, device: torch.device) -> None:
        self.metric, self.device = metric, device
        self.prototypes = torch.tensor(prototypes, device=device)
        if metric == "cosine":
            points = torch.tensor(unit_length(prototypes), device=device)
        else:  # centred and scaled, so that no offset or magnitude uses up the precision
            self.centre = torch.tensor(typical_point(prototypes), device=device)
            points = self.prototypes - self.centre
            self.scale = 2.0 ** -min(max(math.frexp(points.abs().max().item())[1], -1000), 1000)
            points *= self.scale
        exact = Terms(points, points.square(), points.square().sum(dim=1))
        self.precisions = [Terms(*(term.float() for term in exact)), exact] if _has_true_float32(device) else [exact]

    def nearest(self, rows: Tensor, k: int) -> Tensor:
        """Each row's k nearest units, or UNSETTLED for a row with a tie, an infinite value or no values."""
        points = unit_rows(rows) if self.metric == "cosine" else (rows - self.centre) * self.scale
        units = torch.full((len(rows), k), UNSETTLED, device=self.device)
        usable, gappy = ~(rows.isinf().any(dim=1) | rows.isnan().all(dim=1)), rows.isnan().any(dim=1)
        with torch.autocast(self.device.type, enabled=False):
            for terms in self.precisions:
                for gaps in (False, True):
                    pending = torch.nonzero(usable & (gappy == gaps) & (units[:, 0] == UNSETTLED)).ravel()
                    if len(pending):
                        units[pending] = self._rank(points[pending].to(terms.points.dtype), terms, gaps, k)
        return units

    def distances(self, rows: Tensor, units: Tensor) -> Tensor:
        """The distance from each row to one unit each, in float64."""
        gaps, prototypes = rows.isnan(), self.prototypes[units]
        if self.metric == "cosine":
            cosines = (unit_rows(rows) * unit_rows(prototypes.masked_fill_(gaps, 0))).nansum(dim=1)
            return (1 - cosines).clamp_(min=0)
        differences = (rows - prototypes).masked_fill_(gaps, 0)
        if self.metric in NORMS:
            return torch.linalg.vector_norm(differences, NORMS[self.metric], dim=1)
        return _lengths(differences)

    def _rank(self, points: Tensor, terms: Terms, gaps: bool, k: int) -> Tensor:
        present = (~points.isnan()).to(points.dtype) if gaps else None
        points = points.masked_fill_(points.isnan(), 0)
        best = points.new_empty((len(points), k + 1))
        units = torch.empty(best.shape, dtype=torch.int64, device=self.device)
        size = max(SCORES[self.device.type] // len(terms.points), 1)
        for start in range(0, len(points), size):  # nothing in this loop waits for the device
            here = slice(start, start + size)
            scores = self._scores(points[here], None if present is None else present[here], terms)
            for place in range(k + 1):
                best[here, place], units[here, place] = scores.min(dim=1)
                scores.scatter_(1, units[here, place, None], math.inf)
        return units[:, :k].where(self._is_clear(points, best)[:, None], UNSETTLED)

    def _scores(self, points: Tensor, present: Tensor | None, terms: Terms) -> Tensor:
        """For each row and unit, the distance; or its square, less the row's; or minus the cosine."""
        if self.metric == "euclidean":
            squares = terms.squared_lengths if present is None else present @ terms.squares.T
            return torch.addmm(squares, points, terms.points.T, alpha=-2)
        if self.metric == "cosine":
            scores = -points @ terms.points.T
            if present is None:
                return scores
            squares = present @ terms.squares.T  # a gap shortens the prototypes too
            return scores.div_(squares.masked_fill_(squares < _underflow(points.dtype), math.nan).sqrt_())
        if present is None:
            return torch.cdist(points, terms.points, NORMS[self.metric])
        scores = points.new_zeros((len(points), len(terms.points)))
        combine = torch.add if self.metric == "manhattan" else torch.maximum
        for j in range(points.shape[1]):
            combine(scores, (points[:, j, None] - terms.points[:, j]).abs_().mul_(present[:, j, None]), out=scores)
        return scores

    def _is_clear(self, points: Tensor, best: Tensor) -> Tensor:
        """Whether rounding cannot have changed the order of a row's best scores. NaN and overflow answer no.

        A score errs by at most `doubt` times the sum of the row's size and its distance from the unit. For squares
        that is since |w| <= |x| + d, so the terms that are summed come to 2|x||w| + |w|^2 <= 5(|x|^2 + d^2) at most.
        """
        doubt = (points.shape[1] + 8) * torch.finfo(points.dtype).eps / 2
        if self.metric == "cosine":
            size, distances, doubt = torch.ones_like(best[:, :1]), 1 + best, 3 * doubt
        elif self.metric == "euclidean":
            size = points.square().sum(dim=1, keepdim=True)
            distances, doubt = size + best, 5 * doubt
        else:
            size, distances, doubt = torch.linalg.vector_norm(points, NORMS[self.metric], 1, True), best, 2 * doubt
        doubt = doubt / (1 - doubt) if doubt < 0.1 else math.nan
        slack = 2 * doubt * size + _underflow(points.dtype)
        return (distances[:, 1:] * (1 - doubt) > distances[:, :-1] * (1 + doubt) + slack).all(dim=1)


def unit_rows(rows: Tensor) -> Tensor:
    """Rows scaled to length 1 over the columns that they have. A row of zeros stays one."""
    lengths = _lengths(rows.masked_fill(rows.isnan(), 0))
    return rows / lengths.masked_fill_(lengths == 0, 1)[:, None]


def _lengths(vectors: Tensor) -> Tensor:
    """Euclidean lengths, also of vectors whose squares would under- or overflow."""
    limits = torch.finfo(vectors.dtype)
    largest = vectors.abs().amax(dim=1).clamp_(limits.tiny, limits.max)
    return torch.linalg.vector_norm(vectors / largest[:, None], dim=1) * largest


def _underflow(dtype: torch.dtype) -> float:
    """The size below which a sum may have lost terms that were flushed to zero."""
    return torch.finfo(dtype).tiny / torch.finfo(dtype).eps


def _has_true_float32(device: torch.device) -> bool:
    """False if the user has let float32 products round to TF32 or bfloat16, which no setting does to float64."""
    backend = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    return backend.matmul.fp32_precision in ("none", "ieee")
