"""Deciding whether the resolution that a file states is the resolution on the paper."""

import math

from formwatch_drivers.images.page import CM_PER_INCH, Dpi, Page

# Programs write these when they know nothing: one pixel per inch, centimetre or millimetre,
# and a screen's 72 or 96 dpi, which some label as pixels per centimetre.
_PLACEHOLDER_DPI = (1, CM_PER_INCH, 25.4, 72, 96, 72 * CM_PER_INCH, 96 * CM_PER_INCH)
# A screen's resolution, cut to whole pixels per centimetre.
_ROUNDED_PLACEHOLDER_DPI = tuple(CM_PER_INCH * per_cm for per_cm in (28, 37, 38))
_LENS_TAGS = ("FNumber", "FocalLength")


def resolution(page: Page) -> tuple[float | None, str | None]:
    """Return the dpi and None, or None and the reason, worded to follow the file's name."""
    stated = _real_resolutions(page)
    if not stated:
        if _is_photograph(page):
            return None, "comes from a photo camera, whose dpi is not the resolution on the paper"
        if placeholder := next((dpi[0] for dpi in page.resolutions.values() if dpi), None):
            return None, f"does not state its resolution ({placeholder:.3g} dpi is a placeholder)"
        return None, "does not state its resolution"
    for across, down in stated.values():
        if not math.isclose(across, down, rel_tol=0.01):
            return None, f"has pixels that are not square ({across:.4g} by {down:.4g} dpi)"
    values = [across for across, _ in stated.values()]
    if max(values) > 1.01 * min(values):
        both = " and ".join(f"{dpi[0]:.4g} dpi ({name})" for name, dpi in stated.items())
        return None, f"states two resolutions, {both}"
    # PNG and BMP count whole pixels per metre, which turns 600 dpi into 599.9988.
    dpi = values[0]
    return float(round(dpi)) if dpi > 10 and abs(dpi - round(dpi)) < 0.026 else dpi, None


def states_scanner_resolution(page: Page) -> bool:
    """Return whether a scanner made the file. A calibration counts only at a scanner's dpi."""
    stated = _real_resolutions(page)
    if "calibration" in stated:
        dpi = stated["calibration"][0]
        return math.isclose(dpi, 50 * round(dpi / 50), rel_tol=0.002)
    return bool(stated)


def _real_resolutions(page: Page) -> dict[str, Dpi]:
    if page.calibration_dpi and _is_real(page.calibration_dpi):
        return {"calibration": page.calibration_dpi}
    if _is_photograph(page):
        return {}
    return {name: dpi for name, dpi in page.resolutions.items() if dpi and _is_real(dpi)}


def _is_real(dpi: Dpi) -> bool:
    placeholders = _PLACEHOLDER_DPI + _ROUNDED_PLACEHOLDER_DPI
    return all(1 < each < 1e6 for each in dpi) and not any(
        math.isclose(dpi[0], each, rel_tol=0.002) for each in placeholders
    )


def _is_photograph(page: Page) -> bool:
    return any(page.exif.get(tag) for tag in _LENS_TAGS)
