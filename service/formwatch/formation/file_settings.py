"""How the files of a reference were read, so that `score` reads its files in the same way."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FileSettings:
    """Absent from a camera's model and a format 1 model: those judge the whole image, and read
    every file with the model's own gamma."""

    gamma_from_option: bool = False
    """Whether the model's gamma overrides what each file states."""
    pixel_size_from_files: bool = False
    """Whether the files' resolution was trusted. A file that states another one is then refused."""
    paper_share: float = 1.0
    """The share of a typical reference image that was paper."""

    def __post_init__(self) -> None:
        if not 0 < self.paper_share <= 1:
            raise ValueError(f"a paper share of {self.paper_share} is out of range")
