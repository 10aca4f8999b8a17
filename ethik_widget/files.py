"""Bytes onto the disk, whole or not at all."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path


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
