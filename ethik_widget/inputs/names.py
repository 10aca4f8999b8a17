"""Names and values as text, and the errors that list them."""

import difflib
import enum
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from numbers import Integral

import numpy as np

_LISTED_CHOICES = 20
_LONGEST_QUOTE = 60

# A date that is named so is a trait of a person, and marks no time.
BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class UnknownName(KeyError):
    """A KeyError that prints as a sentence; KeyError itself prints the repr of its message."""

    def __str__(self) -> str:
        return str(self.args[0])


def unknown(kind: str, name: object, valid: Iterable[str]) -> KeyError:
    """The error for a name that does not exist, with the nearest names or else the choices."""
    choices = list(valid)
    by_lowercase = {str(choice).casefold(): choice for choice in choices}
    near = difflib.get_close_matches(text_of(name).casefold(), by_lowercase, n=1)
    message = f"no {kind} {quoted(name)}"
    if near:
        message += f"; did you mean {by_lowercase[near[0]]!r}?"
        if 1 < len(choices) <= _LISTED_CHOICES:
            message += f" The choices are {listing(choices, _LISTED_CHOICES)}"
    elif choices:
        message += f"; the choices are {listing(choices, _LISTED_CHOICES)}"
    return UnknownName(message)


def plain(value: object) -> object:
    """The Python value behind a NumPy scalar, so that 1 never prints as np.int64(1)."""
    if isinstance(value, tuple):
        return tuple(plain(part) for part in value)
    if isinstance(value, np.number | np.bool_ | np.str_) and not isinstance(value, np.timedelta64):
        return value.item()
    if hasattr(value, "detach") and getattr(value, "ndim", None) == 0:  # one cell of a tensor
        return value.detach().item()
    return value


def text_of(value: object) -> str:
    """A column's label, a level or a class as text. 1.0 is "1": gaps turn integers into floats."""
    value = plain(value)
    if isinstance(value, enum.Enum):
        return str(value.value if isinstance(value.value, str) else value.name)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def quoted(value: object) -> str:
    """A value as it is typed in Python, cut to fit in a message."""
    text = repr(plain(value))
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted."""
    first = [quoted(value) for value in itertools.islice(values, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "…"])


def counted(count: int | np.integer, noun: str) -> str:
    """A count with its noun: 1 row, 1,200 rows."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def trimmed(name: str) -> str:
    """A header written as "age, sex" names its second column " sex"."""
    return name.removeprefix("\ufeff").strip()


def checked_names(labels: Iterable[object], argument: str) -> list[str]:
    """The labels as text, which must tell the columns apart."""
    names = [label if type(label) is str else text_of(label) for label in labels]
    stripped = list(map(trimmed, names))
    if len(set(stripped)) == len(names):
        return stripped
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(
            f"{argument} has more than one column named {listing(repeated)}; rename or drop one"
        )
    return names


def words_of(name: str) -> list[str]:
    """A column's name in lower-case words, however they are joined."""
    return [word.lower() for word in _WORD.findall(name)]


def is_count(value: object, least: int) -> bool:
    """Whether an argument is a whole number, and at least so large. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
