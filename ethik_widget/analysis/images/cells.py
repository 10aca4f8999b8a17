"""Images cut into the cells of a map: pixels or square patches, with their brightness."""

from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.inputs.images import Images
from ethik_widget.messages import say

# Values handled at a time, so that the stack is never converted whole.
BLOCK = 1 << 19


class Cells:
    """A cell's brightness is the mean of its pixels, over one channel or over the colours.

    Patches at the right and bottom edges are smaller when `patch` does not divide the image.
    """

    def __init__(self, images: Images, patch: Any, channel: Any) -> None:
        self.images = images
        self.n, height, width, depth = images.pixels.shape
        self.image_shape = (height, width)
        self.patch = _whole("patch", patch, 1, max(height, width), "the side of a block, in pixels")
        self.channel: int | None = None
        self._channels = slice(0, 3)
        if channel is not None:
            meaning = "a channel's position, or None to average the colours"
            self.channel = _whole("channel", channel, 0, depth - 1, meaning)
            self._channels = slice(self.channel, self.channel + 1)
        self._pixels = images.pixels[..., self._channels]
        self.shape = (-(-height // self.patch), -(-width // self.patch))
        self.notes = []
        if depth == 4 and channel is None:
            self.notes.append(
                say(
                    "read",
                    "The images' fourth channel is taken for transparency and left out of their "
                    "brightness; pass channel=3 to stress it.",
                )
            )

    @property
    def levels(self) -> int | None:
        """How many values a cell's sum can take, if the pixels are bytes."""
        terms = self.patch**2 * self._pixels.shape[3]
        return 255 * terms + 1 if self._pixels.dtype == np.uint8 else None

    @cached_property
    def sums(self) -> np.ndarray:
        """Shape (images, cells). A sum tilts as the mean does, and stays exact for bytes."""
        if self.patch == 1 and self._pixels.shape[3] == 1:
            return np.ascontiguousarray(self._pixels).reshape(self.n, -1)
        dtype = np.dtype(float) if self.levels is None else np.min_scalar_type(self.levels)
        sums = np.empty((self.n, *self.shape), dtype)
        for rows in self._blocks():
            strips = _sum_runs(self._pixels[rows], 1, self.patch, dtype)
            patches = _sum_runs(strips, 2, self.patch, dtype)
            sums[rows] = _sum_runs(patches, 3, patches.shape[3], dtype)[..., 0]
        return sums.reshape(self.n, -1)

    def cell_mask(self, row: Any, col: Any) -> Mask:
        mask = np.zeros(self.shape, bool)
        row = _whole("row", row, 0, self.shape[0] - 1, "a row of the map")
        mask[row, _whole("col", col, 0, self.shape[1] - 1, "a column of the map")] = True
        return mask

    def pixel_mask(self, mask: Any) -> Mask:
        """A mask over the map's cells or over the image's pixels, as one over the pixels."""
        mask = np.asarray(mask)
        if mask.shape not in (self.shape, self.image_shape):
            shapes = f"the images' shape, {self.image_shape}"
            shapes += f", or the maps', {self.shape}" if self.patch > 1 else ""
            raise ValueError(f"mask has shape {mask.shape}, and must have {shapes}")
        if mask.dtype.kind not in "biuf" or not np.isin(mask, (0, 1)).all():
            raise TypeError("mask must be boolean; make one with a comparison, as in `array > 0`")
        if not mask.any():
            raise ValueError("mask selects no pixel; set it to True over the region to stress")
        if mask.shape != self.image_shape:
            mask = mask.repeat(self.patch, axis=0).repeat(self.patch, axis=1)
        return np.asarray(mask[: self.image_shape[0], : self.image_shape[1]], dtype=bool)

    def brightness(self, mask: Mask) -> Floats:
        """Each image's mean under a mask of pixels, in the user's own unit."""
        down, across = np.nonzero(mask)
        sums = np.empty(self.n)
        for rows in self._blocks():
            sums[rows] = self._pixels[rows, down, across].sum(axis=(1, 2), dtype=float)
        count = len(down) * self._pixels.shape[3]
        return self.images.offset + self.images.step * (sums / count)

    def mean_images(self, weights: Floats) -> Floats:
        """One picture per row of `weights` (pictures, images); black if it has no weight."""
        pixels = self.images.pixels
        sums = np.zeros((len(weights), pixels[0].size))
        for rows in self._blocks():
            sums += weights[:, rows] @ pixels[rows].reshape(-1, sums.shape[1]).astype(float)
        totals = weights.sum(axis=1, keepdims=True)
        means = np.divide(sums, totals, out=np.full_like(sums, self._range[0]), where=totals > 0)
        return self._pictures(means.reshape(-1, *pixels.shape[1:]))

    def thumbnails(self, rows: Ints) -> Floats:
        return self._pictures(self.images.pixels[rows].astype(float))

    def brightness_in(self, picture: Floats) -> Floats:
        """Each pixel of a picture, as `brightness` would measure it."""
        darkest, brightest = self._range
        shown = picture if picture.ndim == 2 else picture[..., self._shown].mean(axis=2)
        return self.images.offset + self.images.step * (darkest + shown * (brightest - darkest))

    @property
    def _shown(self) -> slice:
        """A picture has no fourth channel."""
        return slice(0, 3) if self.channel == 3 else self._channels

    def _pictures(self, values: Floats) -> Floats:
        """Grey (m, H, W) or colour (m, H, W, 3), from 0 (darkest pixel) to 1 (brightest)."""
        darkest, brightest = self._range
        shown = values[..., 0] if values.shape[3] == 1 else values[..., :3]
        return np.asarray(np.clip((shown - darkest) / (brightest - darkest or 1.0), 0.0, 1.0))

    @cached_property
    def _range(self) -> tuple[float, float]:
        colours = self.images.pixels[..., :3]
        return float(colours.min()), float(colours.max())

    def _blocks(self) -> list[slice]:
        count = max(BLOCK // self.images.pixels[0].size, 1)
        return [slice(start, start + count) for start in range(0, self.n, count)]


def _sum_runs(array: np.ndarray, axis: int, run: int, dtype: np.dtype) -> np.ndarray:
    """Sum each run of neighbours along an axis; far quicker than a reduction over a short axis."""
    before = (slice(None),) * axis
    sums = array[*before, ::run].astype(dtype)
    for offset in range(1, min(run, array.shape[axis])):
        part = array[*before, offset::run]
        sums[*before, : part.shape[axis]] += part
    return sums


def _whole(name: str, value: Any, least: int, most: int, meaning: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number ({meaning}), not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most} ({meaning}), not {value}")
    return int(value)
