import pytest

from formwatch_drivers.genicam import GenicamSettings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"width": 0}, "width must be above zero"),
        ({"exposure_us": float("nan")}, "exposure_us must be above zero"),
        ({"gain": float("inf")}, "gain must be a number"),
        ({"index": -1}, "counts from 0"),
        ({"index": 0, "serial_number": "7"}, "not both"),
        ({"trigger": "Software"}, "needs fps"),
        ({"fps": 0.5, "silence_s": 1}, "silence_s must be 4 or more"),
        ({"serial_port": "COM3", "serial_library": "clser.so"}, "not both"),
        ({"trigger_selector": "FrameStart"}, "needs a trigger"),
        ({"serial_commands": ("TR=1",)}, "need a serial_port"),
        ({"serial_port": "COM3", "serial_commands": ("TR=1\r\nSM=0",)}, "looks like"),
    ],
)
def test_nonsense_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        GenicamSettings(**keys)
