"""`formwatch camera`: finding a camera, setting it up and recording from it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwatch.cli.batch import with_progress
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.errors import FormwatchError, UsageError
from formwatch.files import make_folder, require_empty

if TYPE_CHECKING:
    from formwatch.config import CameraConfig
    from formwatch_drivers.frame import Frame
    from formwatch_drivers.genicam.messages import ImageControls

app = typer.Typer(help="Find a camera, set it up and record from it.", no_args_is_help=True)

NameArgument = Annotated[
    str | None, typer.Argument(help="The camera, if the configuration has more than one.")
]
ConfigOption = Annotated[
    Path | None, typer.Option(help="The configuration file. Without one, the simulator is used.")
]


@app.command("list")
def list_cameras(
    producer: Annotated[
        Path | None, typer.Option(help="A .cti file. By default, all in GENICAM_GENTL64_PATH.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """List the devices that GenTL producers can see."""
    from formwatch_drivers.genicam import list_devices

    devices = list_devices(producer)
    print_records([asdict(device) for device in devices], output_format)
    if not devices:
        raise FormwatchError("no device was found: check the camera's power and cable")


@app.command()
def check(
    name: NameArgument = None,
    config: ConfigOption = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="How long to look.")] = 3,
    capped: Annotated[
        bool, typer.Option("--capped", help="The lens is capped: measure the black level.")
    ] = False,
    picture: Annotated[
        Path | None, typer.Option(help="Where to save a frame.", show_default="NAME-check.png")
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Measure rate, losses, light, focus and strobe, give advice, and save a picture."""
    import numpy as np

    from formwatch.runtime.capture import live_frames
    from formwatch.runtime.commissioning import check_dark, check_light, loss_advice
    from formwatch.texture.signature import prepare
    from formwatch_drivers.genicam import GenicamCamera
    from formwatch_drivers.images import write_frame

    name, setup = _choose_camera(config, name)
    picture = picture or Path(f"{name}-check.png")
    for dtype in () if capped else (np.uint8, np.uint16):
        prepare("db4", dtype)  # Compiling while the camera runs would lose frames.
    with closing(setup.make_camera()) as camera:
        camera.open()
        frames = live_frames(camera)
        first = next(frames)
        write_frame(picture, first)
        watched = _during(seconds, first, frames)
        if capped:
            dark = check_dark(watched)
            figures, advice = asdict(dark), [*dark.advice(setup.black_level)]
        else:
            light = check_light(watched, setup.black_level, setup.pixel_size_mm)
            fps = getattr(setup, "fps", None)
            figures, advice = asdict(light), [*light.advice(fps, setup.pixel_size_mm)]
        losses = camera.losses
    advice += loss_advice(losses)
    if isinstance(camera, GenicamCamera):
        controls = camera.image_controls
        figures |= asdict(controls) | {"turned_off": ", ".join(controls.turned_off) or None}
        advice += _control_advice(controls)
    height, width = first.pixels.shape
    record = {
        "camera": name,
        "simulated": camera.simulated,
        "width": width,
        "height": height,
        "full_scale": first.full_scale,
        **figures,
        "missed_frames": losses.missed,
        "incomplete_frames": losses.incomplete,
        "picture": str(picture),
    }
    if output_format is Format.TABLE:
        print_records([{"figure": k, "value": v} for k, v in record.items()], output_format)
        typer.echo("\n" + ("\n".join(f"- {line}" for line in advice) or "Nothing to put right."))
    else:
        print_records([record | {"advice": advice}], output_format)


@app.command()
def record(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    name: NameArgument = None,
    config: ConfigOption = None,
    frames: Annotated[int, typer.Option(min=1, help="How many frames to keep.")] = 300,
    interval_s: Annotated[
        float, typer.Option(min=0, max=3600, help="Keep frames at least this far apart.")
    ] = 0,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Write frames as lossless PNG files, for replay and for `fit`."""
    from formwatch.runtime.capture import live_frames, record_frames

    name, setup = _choose_camera(config, name)
    require_empty(output)
    make_folder(output)
    with closing(setup.make_camera()) as camera:
        camera.open()

        def wanted() -> Iterator["Frame"]:
            yield from islice(live_frames(camera, interval_s), frames)
            camera.close()  # Frames that come while the last files are written are not losses.

        times_s = record_frames(with_progress(wanted(), frames, "Recording"), output)
    summary = {
        "camera": name,
        "simulated": camera.simulated,
        "folder": str(output),
        "frames": len(times_s),
        "seconds": times_s[-1] - times_s[0],
        "missed_frames": camera.losses.missed,
        "incomplete_frames": camera.losses.incomplete,
    }
    print_records([summary], output_format)


def _control_advice(controls: "ImageControls") -> Iterator[str]:
    if controls.gamma not in (None, 1.0):
        yield f"gamma is {controls.gamma}: the formation index is only right with a linear gamma"
    if controls.lookup_table:
        yield "the lookup table is on: the formation index is only right with a linear one"
    for feature, mode, key in (
        ("GainAuto", controls.gain_auto, "gain"),
        ("ExposureAuto", controls.exposure_auto, "exposure_us"),
    ):
        if mode not in (None, "Off"):
            yield f"{feature} is {mode}, which hides changes of the light: set {key} instead"


def _choose_camera(path: Path | None, name: str | None) -> tuple[str, "CameraConfig"]:
    from formwatch.config import load_config

    cameras = load_config(path).cameras
    if name is None and len(cameras) == 1:
        (name,) = cameras
    if name not in cameras:
        wrong = "name the camera" if name is None else f"there is no camera named {name}"
        raise UsageError(f"{wrong}; {path or 'the demonstration'} has {', '.join(cameras)}")
    return name, cameras[name]


def _during(seconds: float, first: "Frame", rest: Iterator["Frame"]) -> Iterator["Frame"]:
    yield first
    for frame in rest:
        yield frame
        if frame.time_s - first.time_s >= seconds:
            return
