"""Scanner scenes drawn in light and in millimetres, then blurred and encoded as a scanner does."""

import cv2
import numpy as np

from formwatch.dirt.api import count_dirt

WHITE, CREAM, BROWN, WHITE_LID, BLACK_LID = 0.76, 0.58, 0.2, 0.92, 0.01
SPECK_MM2 = np.pi * 0.4**2
_PLACES = (-0.3, -0.25), (0, -0.3), (0.3, -0.2), (-0.2, 0.2), (0.2, 0.25)


class Scene:
    """A bed of one shade. Each sheet that is put on it gets five specks of 0.8 mm."""

    def __init__(self, size_mm=(50, 40), lid=WHITE_LID, dpi=300, seed=0):
        self.dpi, self.px = dpi, dpi / 25.4
        self.y, self.x = (
            np.float32(axis + 0.5) / np.float32(self.px)
            for axis in np.ogrid[: round(size_mm[1] * self.px), : round(size_mm[0] * self.px)]
        )
        self.light = np.full((self.y.size, self.x.size), lid, np.float32)
        self.rng = np.random.default_rng(seed)
        self.specks = []

    def sheet(self, centre=(25, 20), size=(50, 40), shade=WHITE, angle=0, contrast=0.9, texture=1):
        """Put down a rectangle, or a round sheet if `size` is one number."""
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        x, y = self.x - centre[0], self.y - centre[1]
        if np.isscalar(size):
            inside, size = np.hypot(x, y) < size / 2, (size, size)
        else:
            inside = (abs(x * cos + y * sin) < size[0] / 2) & (abs(y * cos - x * sin) < size[1] / 2)
        self.light = np.where(inside, shade * texture, self.light).astype(np.float32)
        for along, across in np.multiply(_PLACES, size):
            place = centre[0] + along * cos - across * sin, centre[1] + along * sin + across * cos
            self.disc(*place, 0.8, (1 - contrast) * shade)
            self.specks.append(place)
        return self

    def disc(self, x, y, diameter, level):
        reach = diameter / 2 + 0.2
        rows, columns = (
            slice(max(int((at - reach) * self.px), 0), int((at + reach) * self.px) + 1)
            for at in (y, x)
        )
        distances = np.hypot(self.x[:, columns] - x, self.y[rows] - y)
        cover = ((diameter / 2 - distances) * self.px + 0.5).clip(0, 1)
        self.light[rows, columns] += cover * (level - self.light[rows, columns])
        return self

    def flocs(self, variation):
        noise = self.rng.standard_normal(self.light.shape, np.float32)
        field = sum(size * cv2.GaussianBlur(noise, (0, 0), size * self.px) for size in (0.1, 0.5))
        return 1 + variation * field / field.std()

    def pixels(self, gamma=2.2, noise=0.6, jpeg=None):
        stored = 255 * cv2.GaussianBlur(self.light, (0, 0), 0.6).clip(0) ** (1 / gamma)
        stored += noise * self.rng.standard_normal(stored.shape, np.float32)
        pixels = stored.round().clip(0, 255).astype(np.uint8)
        if jpeg:
            _, content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, jpeg])
            return cv2.imdecode(content, cv2.IMREAD_COLOR)
        return pixels

    def count(self, noise=0.6, jpeg=None, **settings):
        return count_dirt(self.pixels(noise=noise, jpeg=jpeg), self.dpi, **settings)
