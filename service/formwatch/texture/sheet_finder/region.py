"""A region of the preview, and what its shade, texture and shape say about it."""

from dataclasses import dataclass
from functools import cached_property

import cv2

from formwatch.texture.sheet_finder.preview import Colour, Mask, Preview, contours, hull, share

# Paper has flocs of at least this coefficient of variation, and a lid has not.
PAPER_TEXTURE = 0.003
WHITE_LID = 0.82
BLACK_SHARE, _BLACK_LID = 0.15, 0.07


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels of a preview. There is at least one."""

    preview: Preview
    mask: Mask

    @cached_property
    def colour(self) -> Colour:
        return self.preview.colour(self.mask)

    @cached_property
    def area_mm2(self) -> float:
        return self.preview.area_mm2(self.mask)

    @cached_property
    def texture(self) -> float:
        return self.preview.texture(self.mask)

    @property
    def light(self) -> float:
        return float(self.colour.mean())

    @property
    def is_black(self) -> bool:
        return self.light < min(BLACK_SHARE * self.preview.lightest, _BLACK_LID)

    @property
    def has_flocs(self) -> bool:
        return not self.is_black and self.texture > PAPER_TEXTURE

    @property
    def is_white_lid(self) -> bool:
        return self.light > WHITE_LID and not self.has_flocs

    def has_colour(self, colour: Colour) -> bool:
        return bool(abs(self.colour - colour).max() < 0.01 + 0.04 * colour.max())

    @property
    def is_convex(self) -> bool:
        return share(hull(self.mask), self.mask) > 0.96

    @property
    def is_rectangle(self) -> bool:
        contour = max(contours(self.mask), key=len)
        _, sides, _ = cv2.minAreaRect(contour)
        is_wide = min(sides) * self.preview.pixel_size_mm > 6
        return is_wide and cv2.contourArea(contour) > 0.88 * sides[0] * sides[1]
