"""Tables as CSV, and bytes onto the disk."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, at full precision. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.reset_index(drop=True)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_inert).to_numpy())
    header = [_inert(str(name)) for name in safe.columns]
    text = safe.to_csv(index=False, header=header, lineterminator="\r\n")
    # Excel reads accents rightly only after a byte-order mark, which plain text is better without.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def write_whole(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write beside the file, then swap: whatever goes wrong, a file already there stays whole."""
    asked = Path(path).expanduser()
    target = asked.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {asked}: make the folder {target.parent} first")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {asked}: it is a folder; choose another name")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise PermissionError(f"cannot save {asked}: it is read-only; choose another place")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        # The system's message names the draft, which the user has never heard of.
        is_locked = isinstance(error, PermissionError) and target.exists()
        fix = "; if another program has it open, close it there, or choose another name" * is_locked
        refusal = type(error)(f"cannot save {asked}: {error.strerror or error}{fix}")
        refusal.errno = error.errno
        raise refusal from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return asked


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
