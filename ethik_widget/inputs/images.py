"""A stack of images in any layout and scale, as one compact (n, h, w, c) copy."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import counted, listing
from ethik_widget.inputs.sample import Sample, sample_of
from ethik_widget.inputs.table.containers import as_array
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, say

_CHANNELS = (1, 3, 4)
_SHAPES = "(n, h, w), (n, h, w, c) or (n, c, h, w), with c = 1, 3 or 4"
# Values converted at a time, so that no temporary is larger than the cache or one image.
_BLOCK = 65_536


@dataclass(frozen=True, eq=False)
class Images:
    """The user's value is `offset + step * pixels`: floats that were bytes are bytes again."""

    pixels: np.ndarray
    notes: list[Message]
    offset: float = 0.0
    step: float = 1.0


def read_image_sample(
    images: Any, y_pred: Any, *, patch: object = None, **options: Any
) -> tuple[Images, Sample]:
    """Read the arguments of an ImageAudit; the sample's table has no columns.

    `patch` is used only to refuse maps that are too fine before the images are copied.
    """
    stack, notes = _as_stack(images)
    if isinstance(patch, int) and patch > 0:
        limits.check_pixels((stack.shape[1] // patch) * (stack.shape[2] // patch))
    rows = Source([], pd.Index([]), [], pd.RangeIndex(len(stack)), Source.to_frame)
    sample = sample_of(rows, "images", y_pred, **options)
    return _compact(stack, notes), replace(sample, notes=[*notes, *sample.notes])


def read_images(images: Any) -> Images:
    """Check and copy images that come with no predictions."""
    return _compact(*_as_stack(images))


def _as_stack(images: Any) -> tuple[np.ndarray, list[Message]]:
    """A view of the images with the channels last."""
    if isinstance(images, pd.Series) or getattr(images, "dtype", None) == np.dtype(object):
        images = list(images)
    if isinstance(images, list | tuple) and images:
        limits.check_image_values(len(images) * math.prod(np.shape(images[0])))
    stack = as_array(images, "images")
    if stack.ndim not in (3, 4) or 0 in stack.shape[1:]:
        hint = "; reshape flat rows with images.reshape(n, h, w)" if stack.ndim == 2 else ""
        raise ValueError(f"images has shape {stack.shape}, and must be {_SHAPES}{hint}")
    if stack.dtype.kind not in "biuf":
        raise TypeError(f"images must hold numbers, not {stack.dtype}; convert them with astype")
    limits.check_image_values(stack.size)
    if len(stack) < 2:
        raise ValueError(f"there is {counted(len(stack), 'image')}; an audit needs at least 2")
    if stack.ndim == 3:
        return stack[..., None], []
    first, last = stack.shape[1] in _CHANNELS, stack.shape[3] in _CHANNELS
    if not (first or last):
        raise ValueError(f"images has shape {stack.shape}, and must be {_SHAPES}")
    if not (first and last):
        return (stack if last else stack.transpose(0, 2, 3, 1)), []
    # Tiny images could be either way round; an axis of length 1 is the likelier channel.
    if stack.shape[1] == 1 < stack.shape[3]:
        return stack.transpose(0, 2, 3, 1), [
            say("read", f"images of shape {stack.shape} read as (n, c, h, w).")
        ]
    return stack, [say("read", f"images of shape {stack.shape} read as (n, h, w, c).")]


def _compact(stack: np.ndarray, notes: list[Message]) -> Images:
    images = None
    if stack.dtype in (np.uint8, np.bool_):
        images = Images(stack.astype(np.uint8, order="C"), notes)
    else:
        low, high = float(stack.min()), float(stack.max())
        if not np.isfinite([low, high]).all():
            _refuse_gaps(stack)
        for offset, step in (
            (0.0, 1.0),
            (0.0, 1 / 255),
            (0.0, high / 255),
            (low, (high - low) / 255),
        ):
            fits = step > 0 and offset <= low and high < offset + 255.5 * step
            if fits and (pixels := _as_bytes(stack, offset, step, max(-low, high))) is not None:
                images = Images(pixels, notes, offset, step)
                break
    if images is None:
        dtype = np.float32 if np.can_cast(stack.dtype, np.float32) else np.float64
        images = Images(stack.astype(dtype, order="C"), notes)
    images.pixels.flags.writeable = False
    return images


def _as_bytes(stack: np.ndarray, offset: float, step: float, largest: float) -> np.ndarray | None:
    """The bytes behind the values, if each is on the grid to within its own type's rounding."""
    rounding = float(np.finfo(stack.dtype).eps) if stack.dtype.kind == "f" else 1e-15
    tolerance = min(4 * rounding * largest / step, 0.1)
    pixels = np.empty(stack.shape, dtype=np.uint8)
    count = max(_BLOCK // stack[0].size, 1)
    for start in range(0, len(stack), count):
        block = np.multiply(stack[start : start + count], 1 / step, dtype=np.float64)
        if offset:
            block -= offset / step
        nearest = np.rint(block)
        block -= nearest
        if block.max() > tolerance or block.min() < -tolerance:
            return None
        pixels[start : start + count] = nearest
    return pixels


def _refuse_gaps(stack: np.ndarray) -> None:
    damaged = [at for at, image in enumerate(stack) if not np.isfinite(image).all()]
    raise ValueError(
        f"images has missing or infinite pixels in {counted(len(damaged), 'image')} (the first: "
        f"{listing(damaged)}); fill them, as np.nan_to_num does, or drop those images"
    )
