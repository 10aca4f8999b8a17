"""Notes on how an input was read. Most are plain text; a `Caution` is one to read first."""


class Caution(str):
    """A note that the numbers may not mean what the user thinks. The widget shows it unasked."""
