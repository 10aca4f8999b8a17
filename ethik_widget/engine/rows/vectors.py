"""The seam between rows in memory and rows in partitions.

Code that reads rows goes through `rowwise`, `reduce` and `each`. On arrays those just call their
function. On a `Lazy` they give another `Lazy`, take a pass, and share passes.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ethik_widget.engine.rows.passes import Partitions, Sum, batched, summed
from ethik_widget.engine.rows.recipes import Frame, Recipe, replaced
from ethik_widget.engine.sums import add
from ethik_widget.engine.threads import in_threads, threads_for
from ethik_widget.progress import Checkpoint, progress

Item = TypeVar("Item")
Result = TypeVar("Result")
_ROW_BY_ROW = (np.where, np.nan_to_num, np.clip, np.searchsorted, np.isin, np.isclose)


def refuse(what: str) -> NoReturn:
    raise ValueError(
        f"{what} needs all the rows at once, and a Dask table is read a partition at a time; "
        "audit a sample for that, as in table.sample(frac=0.01, random_state=0).compute()"
    )


class Lazy(NDArrayOperatorsMixin):
    """A value for each row of a partitioned table. It does arithmetic as an array does.

    If it is `witnessed`, the subsample has its least and greatest value, and a NaN if any row has.
    """

    def __init__(self, source: Partitions, recipe: Recipe) -> None:
        self.source, self.recipe, self.witnessed = source, recipe, False
        self.known_sum: float | None = None
        self._multiple_of: Lazy | None = None

    @property
    def base(self) -> "Lazy":
        """The vector that this is a positive multiple of, whose sums may be at hand."""
        return self if self._multiple_of is None else self._multiple_of

    @property
    def subsample(self) -> Any:
        return self.source.subsample.value(self.recipe)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.subsample.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def flags(self) -> Any:
        """It cannot be written to, whatever is set here."""
        return SimpleNamespace()

    def __len__(self) -> int:
        return self.source.n_rows

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        refuse("this")

    __bool__ = __iter__ = __array__

    def __getitem__(self, index: Any) -> Any:
        rows, *others = index if isinstance(index, tuple) else [index]
        if not (isinstance(rows, slice) and rows == slice(None)):
            refuse("picking rows by position")
        return alike(rowwise(_column, self, *others), self) if others else self

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)
        if method != "__call__":
            refuse(f"{ufunc.__name__}.{method}")
        if ufunc is np.matmul:
            return reduce(np.matmul, *inputs)
        result = rowwise(partial(ufunc, **options), *inputs)
        if (
            ufunc in (np.multiply, np.divide)
            and np.isscalar(inputs[1])
            and np.greater(inputs[1], 0)
        ):
            result._multiple_of = self.base
            result.known_sum = self.known_sum and ufunc(self.known_sum, inputs[1])
            return alike(result, self)
        return alike(result, self) if ufunc is np.isnan else result

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function in _ROW_BY_ROW:
            return rowwise(partial(function, **options), *arguments)
        if function in (np.sum, np.count_nonzero, np.bincount):
            return reduce(partial(function, **options), *arguments)
        refuse(function.__name__)

    def astype(self, dtype: Any, **_: Any) -> Any:
        return alike(rowwise(np.asarray, self, dtype), self)

    def sum(self) -> Any:
        return np.sum(self) if self.known_sum is None else self.known_sum

    def min(self) -> Any:
        return extreme(np.min, self, np.minimum)

    def max(self) -> Any:
        return extreme(np.max, self, np.maximum)

    def any(self) -> bool:
        return bool(extreme(np.any, self, np.logical_or))


def is_lazy(vector: Any) -> bool:
    return isinstance(vector, Lazy)


def rowwise(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function`, which treats each row on its own and leaves its arguments as they are."""
    for argument in arguments:
        if isinstance(argument, Lazy):
            return Lazy(argument.source, _recipe(function, arguments))
    return function(*arguments)


def reduce(
    function: Callable[..., Any], *arguments: Any, merge: Any = add, keep: bool = True
) -> Any:
    """`function` of all the rows, where `merge` joins its results on two blocks."""
    for argument in arguments:
        if isinstance(argument, Lazy):
            return summed(Sum(argument.source, _recipe(function, arguments), merge, keep))
    return function(*arguments)


def extreme(function: Callable[[Any], Any], vector: Any, merge: Any) -> Any:
    """`reduce`, for a function of a vector's least and greatest values, which may take no pass."""
    if is_lazy(vector) and vector.witnessed:
        return function(vector.subsample)
    return reduce(function, vector, merge=merge)


def each(function: Callable[[Item], Result], items: Iterable[Item], like: Any) -> list[Result]:
    """`map`. If the vector `like` is lazy, the items' sums share their passes."""
    return batched(function, list(items)) if is_lazy(like) else list(map(function, items))


def in_turn(
    function: Callable[[Item], Result], items: Sequence[Item], like: Any, n_jobs: int
) -> Iterable[Result]:
    """`each`, on threads if `like` is long, with each result given as soon as its turn comes."""
    if is_lazy(like):
        return batched(function, items)
    return in_threads(function, items, threads_for(len(like), n_jobs))


def together(like: Any, *steps: Callable[[], Any]) -> list[Any]:
    """`each`, for steps that differ."""
    return each(lambda step: step(), steps, like)


def alongside(like: Any, work: Callable[[], Result], *ahead: Callable[[], Any]) -> Result:
    """`work()`. On lazy rows, the steps `ahead` share its passes, and leave their sums at hand."""
    return together(like, work, *ahead)[0] if is_lazy(like) else work()  # type: ignore[no-any-return]


def lazy_among(*vectors: Any) -> Any:
    """A vector for `each`: one of these that is lazy, if any is."""
    return next(filter(is_lazy, vectors), vectors[-1])


def each_of_many(
    function: Callable[[Item], Result],
    items: Collection[Item],
    like: Any,
    title: str,
    checkpoint: Checkpoint | None,
) -> list[Result]:
    """`each`, for long work. On partitions, it is the passes that show their progress."""
    return each(
        function, items if is_lazy(like) else progress(items, len(items), title, checkpoint), like
    )


def itself(vector: Any) -> Any:
    """With `partial`, a function that returns a vector and can be pickled."""
    return vector


def alike(vector: Any, *originals: Any) -> Any:
    """`vector`, of which the subsample shows every value that it shows of the `originals`."""
    if is_lazy(vector):
        vector.witnessed = all(original.witnessed for original in originals)
    return vector


def with_sum(weights: Any, whole: float) -> Any:
    """A tilt's weights, whose sum then takes no pass. Their sums are computed together."""
    if is_lazy(weights):
        weights.known_sum = float(whole)
        weights.recipe.found_family()
    return weights


def threads_of(like: Any, n_jobs: int) -> int:
    """Those that may share a pass over a vector. Dask has its own."""
    return 1 if is_lazy(like) else n_jobs


def on_subsample(item: Any) -> Any:
    """`item`, with each lazy vector in it replaced by its values on the subsample."""
    return replaced(item, Lazy, lambda vector: vector.subsample)


def cells_of(source: Partitions, labels: list[Any]) -> Any:
    """The table's own columns: a frame on each block."""
    return Lazy(source, Frame(labels))


def ones_like(vector: Any) -> Any:
    if not is_lazy(vector):
        return np.ones(len(vector))
    ones = rowwise(_ones, cells_of(vector.source, []))
    ones.known_sum, ones.witnessed = float(len(vector)), True
    return ones


def _recipe(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Recipe:
    return Recipe(function, *replaced(arguments, Lazy, lambda vector: vector.recipe))


def _column(matrix: Any, position: int) -> Any:
    return np.ascontiguousarray(matrix[:, position])


def _ones(frame: Any) -> Any:
    return np.ones(len(frame))
