"""The ways to cut a graph into each number of parts, how good each is, and which to take by default."""

from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.graph import Graph
from kohonet.analysis.grouping import Labels
from kohonet.analysis.spectral import Spectrum

MAX_SEGMENTS = 10
MOST_ROWS = 0.6  # in one segment
ALWAYS_TRIED = 12  # counts up to here; above, only those that the spectrum hints at
MAX_GROUPS = 64
MIN_GROUP_ROWS = 5
GAP = 0.45  # a leak below this marks a gap
DIP = 0.5  # and one below this times the root of the jump, a dip
CLEAR_DIP = 0.8  # of that; a cloud has shallower ones by chance
THIN = 0.8  # and one below this, a border with clearly fewer rows than an arbitrary one
ARBITRARY = 1  # and one from this on, a border that could as well lie elsewhere
DOUBT = 2.5  # standard errors by which a gap must be sure, unless the spectrum leaps there
HINT, LEAP, LEAP_IF_FLAT = 1.5, 4, 6  # jumps; a plain string of rows gives 4
WELL_APART = 0.3  # silhouette
REMOTE, REMOTE_IF_SHARP = 0.55, 0.72  # silhouettes that chance does not give
SHARP = 0.05  # of the variance, left within nodes
THICK = 1.75  # rows


class Cut(NamedTuple):
    """One way to cut the graph.

    Attributes
    ----------
    labels, sizes : ndarray
        Each node's part, and each part's rows.
    silhouette : float
    leak, sure_leak : float
        The strength of the strongest border, against that of a cut through the thinner of the two parts it divides.
        An arbitrary border gives 1 or more, whatever the shape or dimension; one in a gap gives about 0. The sure
        leak has a margin for chance.
    jump : float
        The ratio of the first eigenvalue that the cut leaves out to the last that it uses.
    solid : bool
        Whether every part is thick or remote. A thin string of rows falls apart by chance.
    """

    labels: Labels
    sizes: NDArray[np.float64]
    silhouette: float
    leak: float
    sure_leak: float
    jump: float
    solid: bool

    @property
    def n_parts(self) -> int:
        return len(self.sizes)

    @property
    def in_gaps(self) -> bool:
        return self.sure_leak < GAP

    @property
    def dip(self) -> float:
        """Below 1 if the rows thin out at every border. The higher the spectrum jumps, the less they need to."""
        return self.leak / (DIP * self.jump**0.5)

    @property
    def informative(self) -> bool:
        """A cluster with most of the rows says little, unless it stands well apart."""
        return self.silhouette >= WELL_APART or bool(self.sizes.max() <= MOST_ROWS * self.sizes.sum())

    @property
    def merit(self) -> float:
        """Compact clusters are good, and so are borders that few rows lie on."""
        return self.silhouette / min(max(self.leak, GAP), ARBITRARY) ** (1 / 3)


class Cuts:
    """The cuts of one graph, each made when it is first asked for."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.min_rows = min(MIN_GROUP_ROWS, max(graph.sizes.sum() / 10, 2))
        self._made: dict[int, Cut | None] = {}

    def into(self, n_parts: int) -> Cut | None:
        if n_parts not in self._made:
            labels = self._spectrum.cut(n_parts) if n_parts <= len(self._spectrum.rates) else None
            self._made[n_parts] = None if labels is None else self._judged(labels)
        return self._made[n_parts]

    @cached_property
    def groups(self) -> Cut | None:
        """The finest cut whose borders all lie in gaps."""
        return next((cut for cut in reversed(self._tried) if cut.in_gaps and cut.solid), None)

    @cached_property
    def best(self) -> Cut | None:
        """The natural groups, or a finer cut along dips; and failing both, segments.

        Lines and sheets of rows have dips by chance, so there only gaps count, or else the one deepest dip.
        """
        groups = self.groups or next((cut for cut in reversed(self._tried) if cut.in_gaps), None)
        most = min(len(self.graph) // 2, round((self.graph.sizes.sum() / 2) ** 0.5))
        finer = [cut for cut in self._tried if (groups.n_parts if groups else 1) < cut.n_parts <= most]
        if groups and self.graph.is_flat:
            return groups
        if groups and groups.informative:
            return [groups, *(cut for cut in finer if cut.dip < 1 and cut.solid and cut.jump >= HINT)][-1]
        dips = [cut for cut in finer if cut.dip < 1 and cut.informative]
        if not dips:
            return self._segments([cut for cut in finer if cut.n_parts <= MAX_SEGMENTS]) or groups
        if self.graph.is_flat:
            return min(dips, key=attrgetter("dip"))
        return _nearly_best(dips, "silhouette", slack=0.25)[-1]

    def _is_final(self, cut: Cut) -> bool:
        """Whether its parts are groups that stand apart, so that no wide cloud is left to divide."""
        return cut.dip < 1 and (cut.silhouette >= WELL_APART or self.graph.is_flat)

    def base_to_split(self, n_parts: int) -> Cut | None:
        """The coarser cut whose borders are to be kept in making so many parts, if the rows form final groups.

        It is the finest with thin borders that leaves a part for each small island.
        """
        island_sizes = np.bincount(self.graph.islands, self.graph.sizes)
        room = n_parts - int(np.count_nonzero((island_sizes >= 3) & (island_sizes < self.min_rows)))
        # Cheap tests first, since finding the best cut takes all of them.
        if room == n_parts and self._is_thin(self.into(n_parts)):
            return None
        if not any(cut and self._is_final(cut) for cut in map(self.into, range(2, min(n_parts, MAX_GROUPS + 1)))):
            return None
        best = self.best
        if not (best and best.n_parts < n_parts and self._is_final(best)):
            return None
        return [best, *(cut for cut in self._tried if best.n_parts < cut.n_parts <= room and self._is_thin(cut))][-1]

    def is_arbitrary(self, n_parts: int) -> bool:
        """Whether so many parts need a border that the rows do not mark, and no coarser cut has one to keep."""
        cut = self.into(n_parts)
        if cut is None or cut.leak < ARBITRARY or self.base_to_split(n_parts):
            return False
        return all(coarser is None or coarser.dip >= CLEAR_DIP for coarser in map(self.into, range(2, n_parts)))

    def only_chip(self, n_parts: int) -> bool:
        """Whether this and every other cut just takes off a few rows, as when noise fills hundreds of columns."""
        cut = self.into(n_parts)
        return (cut is None or bool(cut.sizes.min() < self.min_rows)) and not self._tried

    def _is_thin(self, cut: Cut | None) -> bool:
        return cut is not None and cut.leak < THIN and bool(cut.sizes.min() >= self.min_rows)

    def _segments(self, cuts: list[Cut]) -> Cut | None:
        """The coarsest that is about as good as any. Two halves say too little, unless something speaks for them."""
        fit = [cut for cut in cuts if cut.informative]
        fit = [cut for cut in fit if cut.n_parts > 2 or cut.silhouette >= WELL_APART or cut.jump >= HINT] or fit or cuts
        return _nearly_best(fit, "merit", slack=0.1 if self.graph.is_flat else 0.05)[0] if fit else None

    @cached_property
    def _tried(self) -> list[Cut]:
        """By rising count, and without those that have a tiny part."""
        jumps = self._spectrum.jumps
        counts = np.arange(len(jumps))
        hinted = (jumps >= HINT) & (counts <= len(self.graph) / 2)
        cuts = map(self.into, counts[(counts > 1) & ((counts <= ALWAYS_TRIED) | hinted)].tolist())
        return [cut for cut in cuts if cut and cut.sizes.min() >= self.min_rows]

    @cached_property
    def _core(self) -> NDArray[np.bool_]:
        """The nodes that are not strays: islands with too few rows to be a group."""
        island_sizes = np.bincount(self.graph.islands, self.graph.sizes)[self.graph.islands]
        core = island_sizes >= self.min_rows
        return core if self.graph.sizes[core].sum() >= 0.8 * self.graph.sizes.sum() else np.ones_like(core)

    @cached_property
    def _spectrum(self) -> Spectrum:
        graph, core = self.graph, np.ix_(self._core, self._core)
        sizes, gaps = graph.sizes[self._core], graph.squared_gaps[core]
        # Faint links by distance alone say which islands to join when few clusters are wanted.
        faint = 1e-5 * np.outer(sizes, sizes) / sizes.sum() / np.square(np.square(1 + gaps / (gaps.mean() or 1)))
        return Spectrum(graph.near_links[core] + faint, sizes, MAX_GROUPS + 1)

    def _judged(self, core_labels: Labels) -> Cut:
        graph, spectrum = self.graph, self._spectrum
        labels = graph.spread(core_labels, self._core)
        sizes = np.bincount(labels, graph.sizes).astype(np.float64)
        silhouettes = graph.silhouettes(labels, rivals=sizes >= 0.03 * sizes.max())
        borders, thicknesses = spectrum.borders(core_labels)
        thinner, jump = np.minimum(thicknesses, thicknesses[:, None]), spectrum.jumps[len(sizes)]
        doubt = 0 if jump >= (LEAP_IF_FLAT if graph.is_flat else LEAP) else DOUBT * np.sqrt(graph.grain * borders)
        leak, sure_leak = (borders / thinner).max(), ((borders + doubt) / thinner).max()
        remote = silhouettes >= (REMOTE_IF_SHARP if graph.unexplained < SHARP else REMOTE)
        solid = bool(np.all(remote | (thicknesses >= THICK)))
        return Cut(labels, sizes, float(silhouettes @ sizes / sizes.sum()), leak, sure_leak, jump, solid)


def _nearly_best(cuts: list[Cut], measure: str, slack: float) -> list[Cut]:
    top = max(getattr(cut, measure) for cut in cuts)
    return [cut for cut in cuts if getattr(cut, measure) >= top - slack * abs(top)]
