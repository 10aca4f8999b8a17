"""The error for a stress that no weights can meet."""


class InfeasibleStress(ValueError):
    """No reweighting of the rows meets every constraint.

    Where they are known, `constraint` is the position of the constraint to blame, `reachable` is
    the range that it can take given the others, and `key` is its key in the spec.

    >>> try:
    ...     ew.project([1, 2, 3], 5)
    ... except ew.InfeasibleStress as error:
    ...     error.reachable
    (1.0, 3.0)
    """

    def __init__(
        self,
        message: str,
        *,
        constraint: int | None = None,
        reachable: tuple[float, float] | None = None,
        key: object = None,
    ) -> None:
        super().__init__(message)
        self.constraint = constraint
        self.reachable = reachable
        self.key = key


class PassFailed(ValueError):
    """A table in partitions could not be read, or has changed. No stress is to blame."""
