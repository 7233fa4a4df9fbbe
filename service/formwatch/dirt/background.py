"""The paper as it would look without its dirt: shading, tint and the coarsest formation."""

from typing import cast

import cv2
import numpy as np

from formwatch.dirt.contrast import Picture, Shares
from formwatch.dirt.geometry import Mask

DARKEST_PAPER = 1 / 64

_BLOCK_MM = 3.0
_FEWEST_BLOCKS = 12
# A patch this much darker than the paper far around it is a blot too large for the near median.
_BLOT = 0.75


def block_side(picture: Picture) -> int:
    """Give the side, in pixels, of the squares in which the paper is estimated."""
    fitting = min(picture.pixels.shape[:2]) // _FEWEST_BLOCKS
    return max(min(max(round(_BLOCK_MM / picture.pixel_size_mm), 4), fitting), 1)


def paper_behind(blocks: Shares) -> Shares:
    """Take the median over five blocks each way, which follows a slope and ignores a speck."""
    height, width = blocks.shape[:2]
    near = cv2.medianBlur(blocks, 5)
    far = cv2.resize(
        cv2.medianBlur(near[1::3, 1::3].copy() if min(height, width) > 1 else near, 5),
        (width, height),
    )
    paper = np.maximum(np.where(near < _BLOT * far, far, near), DARKEST_PAPER)
    return cast(Shares, paper.reshape(blocks.shape))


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
    return cast(Shares, means[nearest - 1])
