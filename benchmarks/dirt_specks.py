"""Real specks on real paper: recall and precision of the dirt count.

Each crop of a speck is divided by its own paper and multiplied into a scan of another. Neither
set states a resolution, so their pixels are taken, unscaled, as 300 and as 600 dpi, and as linear
in light. The truth comes from the crop alone, by these rules:

- A mark is a connected part of a crop whose darkest channel lacks a tenth of the light.
- It is clearly above the limits if twice the minimum area has twice the contrast limit. That limit
  is the one the count states for the bare paper. Recall at twice the default is given as well.
- Each clear mark needs a particle of its own. A second particle on it is false.
- A particle on a mark that is not clear is neither right nor wrong.
- Any other particle is false. Only the old pages and the handmade paper, which have real specks of
  their own, are excused what is also found on them bare.
"""

from collections import Counter
from itertools import product

import numpy as np
from scipy import ndimage

from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch_drivers.images import Image, list_images, read_image

DEFAULT = CountSettings()
PLACINGS = 3
# Points along each of the two fibres of texture-1.jpg, as (x, y), read off the picture by a model.
FIBRES = [[(520, 92), (512, 122), (498, 157)], [(154, 230), (163, 246), (171, 280)]]


def transmittances():
    """Yield each crop as a share of its own paper, fading to one at its border."""
    for path in list_images(OUTSIDE_DATA / "specks"):
        crop = read_image(path).pixels.astype(float)
        rows, columns = np.ogrid[: len(crop), : crop.shape[1]]
        inward = np.minimum(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[:, ::-1]))
        share = crop / np.median(crop[inward < 4], axis=0)
        yield 1 + (share - 1) * np.minimum(inward / 6, 1)[..., None]


def scatter(crops, shape, rng):
    """Yield layers the size of the paper that between them hold every crop once, well apart."""
    pitch = 176
    places = list(product(*(range(0, length - pitch + 1, pitch) for length in shape[:2])))
    for start in range(0, len(crops), len(places)):
        layer = np.ones(shape, np.float32)
        for crop, corner in zip(crops[start:], places, strict=False):
            top, left = corner + rng.integers(0, pitch - np.array(crop.shape[:2]))
            layer[top : top + len(crop), left : left + crop.shape[1]] = crop
        yield layer


def under(particle, plane):
    height, width = particle.mask.shape
    return plane[particle.top :, particle.left :][:height, :width][particle.mask]


def score(paper, crops, dpi, has_own_specks, seed):
    """Count clear marks, those found, and false particles, on one paper."""
    settings = CountSettings(dpi=dpi)
    bare = count_sheet(Image(paper.pixels, 255), settings)
    own = np.zeros(paper.pixels.shape[:2], bool)
    for each in bare.particles if has_own_specks else ():
        own[each.top :, each.left :][: len(each.mask), : each.mask.shape[1]] |= each.mask
    twice_smallest = 2 * DEFAULT.min_area_mm2 * (dpi / 25.4) ** 2
    totals = Counter()
    for layer in scatter(crops, paper.pixels.shape, np.random.default_rng([dpi, seed + 1])):
        darkness = 1 - layer.min(axis=2)
        marks, _ = ndimage.label(darkness >= DEFAULT.min_contrast, np.ones((3, 3)))
        clear, clear_by_default = (
            set(np.flatnonzero(np.bincount(marks[darkness >= 2 * limit]) >= twice_smallest))
            for limit in (bare.min_contrast, DEFAULT.min_contrast)
        )
        pixels = (paper.pixels * layer).round().clip(0, 255).astype(np.uint8)
        found = set()
        for particle in count_sheet(Image(pixels, 255), settings).particles:
            touched = set(under(particle, marks)) - {0}
            if fresh := (touched & clear) - found or (touched & clear_by_default) - found:
                found.add(min(fresh))
            elif touched & clear:
                totals["second"] += 1
            elif not (touched or under(particle, own).any()):
                totals["false"] += 1
        totals.update(
            clear=len(clear),
            found=len(found & clear),
            clear_by_default=len(clear_by_default),
            found_by_default=len(found & clear_by_default),
        )
    return totals


def whole_fibres(dpi):
    """Count the fibres of texture-1.jpg that come out as one particle from end to end."""
    image = read_image(OUTSIDE_DATA / "paper_scans" / "augraphy" / "texture-1.jpg")
    labels = np.zeros(image.pixels.shape[:2], int)
    for number, each in enumerate(count_sheet(image, CountSettings(dpi=dpi)).particles, 1):
        labels[each.top :, each.left :][: len(each.mask), : each.mask.shape[1]][each.mask] = number
    near = [[set(labels[y - 3 : y + 4, x - 3 : x + 4].flat) - {0} for x, y in f] for f in FIBRES]
    return sum(all(points) and len(set.union(*points)) == 1 for points in near)


def main():
    crops = list(transmittances())
    papers = [
        path for path in sorted(OUTSIDE_DATA.glob("paper_scans/*/*")) if path.suffix != ".txt"
    ]
    for dpi in 300, 600:
        totals = Counter()
        for path, seed in product(papers, range(PLACINGS)):
            totals += score(read_image(path), crops, dpi, path.parent.name != "mypaint", seed)
        name = f"real specks at {dpi} dpi"
        found, false, second = totals["found"], totals["false"], totals["second"]
        report(f"{name}: clear marks placed", totals["clear"])
        report(f"{name}: recall", found / totals["clear"], at_least=0.98)
        report(f"{name}: precision", found / (found + false + second), at_least=0.98)
        report(f"{name}: false, being a second particle on one mark", second)
        report(f"{name}: false, being on no mark", false)
        by_default = totals["found_by_default"] / totals["clear_by_default"]
        report(f"{name}: recall from 20% contrast, however rough the paper", by_default)
    for dpi in 150, 300, 600, 1250:
        report(f"texture-1.jpg at {dpi} dpi: whole fibres", whole_fibres(dpi), at_least=2)
    finish()


if __name__ == "__main__":
    main()
