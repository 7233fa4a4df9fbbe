"""The paper as it would look without its dirt: shading, tint and the coarsest formation."""

from typing import cast

import cv2
import numpy as np

from formwatch.dirt.contrast import Picture, Shares
from formwatch.dirt.geometry import Mask

DARKEST_PAPER = 1 / 64

_BLOCK_MM = 3.0
_MIN_BLOCKS = 12
# A patch with less than this share of the light far around it is a blot.
_BLOT = 0.7


def block_side(picture: Picture) -> int:
    """Return the side, in pixels, of the squares in which the paper is estimated."""
    fitting = min(picture.pixels.shape[:2]) // _MIN_BLOCKS
    return max(min(max(round(_BLOCK_MM / picture.pixel_size_mm), 4), fitting), 1)


def paper_behind(blocks: Shares) -> Shares:
    """Take the median over five blocks each way, which follows a slope and ignores a speck."""
    return cast(Shares, np.maximum(cv2.medianBlur(blocks, 5), DARKEST_PAPER).reshape(blocks.shape))


def without_blots(paper: Shares) -> Shares:
    """Where a blot was too large for the median, use a median three times as wide."""
    far = cv2.resize(cv2.medianBlur(paper[::3, ::3].copy(), 5), paper.shape[1::-1])
    far = far.reshape(paper.shape)
    return np.where(paper < _BLOT * far, far, paper)


def blocks_of_paper(preview: Shares, is_paper: Mask, shape: tuple[int, int]) -> Shares:
    """Average the bare paper in each block. A block with little of it copies the nearest."""
    weights = is_paper.astype(np.float32)
    sums = cv2.resize(preview * weights[..., None], shape[::-1], interpolation=cv2.INTER_AREA)
    shares = cv2.resize(weights, shape[::-1], interpolation=cv2.INTER_AREA)
    known = shares >= shares.max() / 4
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    means = sums.reshape(*shape, -1)[known] / shares[known][:, None]
    return cast(Shares, np.maximum(means, DARKEST_PAPER)[nearest - 1])
