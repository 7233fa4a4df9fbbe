"""Learning from image files, as `formwatch fit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import FeatureSpec, Method, Optics, spec_for
from formwatch.formation.file_settings import FileSettings
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.paper_area import find_paper
from formwatch.formation.sample import Sampler
from formwatch.formation.static import reference_shares
from formwatch.mspc.pca import Floats
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Gamma
from formwatch_drivers.images import Image, read_pages


@dataclass(frozen=True, slots=True)
class ImageSource:
    """Where an image came from and how it was read, so that it need not be kept in memory."""

    path: Path
    page: int | None = None
    gamma: Gamma = 1.0
    bit_depth: int = 8

    @classmethod
    def of(cls, path: Path, image: Image) -> "ImageSource":
        return cls(path, image.page, image.gamma, image.bits)

    def __str__(self) -> str:
        return f"{self.path} page {self.page}" if self.page else str(self.path)

    def read(self) -> Image:
        for image in read_pages(self.path, self.gamma, reference_bit_depth=self.bit_depth):
            if image.page == self.page:
                return image
        raise ImageError(f"{self} has gone since it was first read")


@dataclass(frozen=True, slots=True, eq=False)
class MeasuredImage:
    """The sample of the largest sheet in one image."""

    source: ImageSource
    spec: FeatureSpec
    invalid: Invalid | None
    sample: Floats
    paper_share: float
    n_sheets: int


def image_spec(
    image: Image,
    optics: Optics,
    method: Method = "default",
    wavelet: str = "db4",
    levels: int | None = None,
) -> FeatureSpec:
    """Return the spec of an image's frame. The file's resolution is used if `optics` has none."""
    optics = replace(optics, pixel_size_mm=optics.pixel_size_mm or image.pixel_size_mm)
    # One pixel shows what a frame of this image is like, without converting a whole scan.
    corner = replace(image, pixels=image.pixels[:1, :1]).to_frame()
    if image.gamma != 1:  # The black level is a stored value, and goes the way of the pixels.
        stored = min(
            round(optics.black_level * image.full_scale / (2**image.bits - 1)), image.full_scale
        )
        black = float(image.light_table()[stored]) * (corner.full_scale - 1)
        optics = replace(optics, black_level=black)
    pixels = np.broadcast_to(corner.pixels, image.pixels.shape[:2])
    return spec_for(replace(corner, pixels=pixels), optics, method, wavelet, levels)


def measure_image(path: Path, image: Image, spec: FeatureSpec) -> MeasuredImage:
    """Measure the largest sheet in an image whose spec is given."""
    areas = find_paper(image, spec.optics.pixel_size_mm, spec.levels)
    sample, invalid = areas[0].sample(Sampler(spec))
    share = areas[0].n_pixels / (spec.width * spec.height)
    return MeasuredImage(ImageSource.of(path, image), spec, invalid, sample, share, len(areas))


def learn_from_images(
    reference: Sequence[MeasuredImage],
    classes: Mapping[str, Sequence[MeasuredImage]],
    files: FileSettings,
    *,
    grade: str,
    n_components: int | None = None,
    alpha: float = 0.01,
) -> tuple[FormationModel, dict[ImageSource, str]]:
    """Return the model, and the reason for each image that it leaves out."""
    everything = [*reference, *(image for images in classes.values() for image in images)]
    valid = [image for image in reference if not image.invalid]
    if not valid:
        reasons = " or ".join(sorted({str(image.invalid) for image in reference}))
        raise ModelError(f"none of the reference's images is valid ({reasons})")
    # JPEG and lossless files may be mixed; the model then accepts both.
    files = replace(files, paper_share=float(np.median([image.paper_share for image in valid])))
    spec = replace(valid[0].spec, lossy=True, files=files)
    for image in everything:
        if mismatch := spec.mismatch(image.spec):
            raise ModelError(f"{image.source} does not match {valid[0].source}: {mismatch}")

    sampler = Sampler(spec)
    samples = np.array([image.sample for image in valid])
    samples[:, sampler.columns.static] = reference_shares(map(_frame, valid), sampler)
    examples = {
        name: np.array(rows)
        for name, images in classes.items()
        if (rows := [image.sample for image in images if not image.invalid])
    }
    model = learn_model(
        samples,
        [image.source.path.stat().st_mtime for image in valid],
        spec,
        grade=grade,
        source="files",
        examples=examples,
        n_components=n_components,
        alpha=alpha,
    )
    left_out: dict[ImageSource, str] = {i.source: i.invalid for i in everything if i.invalid}
    left_out |= {valid[place].source: "outlier" for place in model.left_out}
    lossy = any(image.spec.lossy and image.source not in left_out for image in valid)
    return replace(model, spec=replace(spec, lossy=lossy)), left_out


def _frame(image: MeasuredImage) -> Frame:
    spec = image.spec
    return find_paper(image.source.read(), spec.optics.pixel_size_mm, spec.levels)[0].frame
