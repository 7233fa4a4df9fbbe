"""The virtual producers lack exposure, gain and lines, so real GenApi runs a camera of ours."""

import warnings

import pytest

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam import Feature, GenicamSettings
from formwatch_drivers.genicam.messages import ImageControls
from tests.drivers.genicam.rig import description

with warnings.catch_warnings(action="ignore"):  # SWIG's types warn as they load.
    from genicam.genapi import NodeMap

    from formwatch_drivers.genicam.configuration import configure
    from formwatch_drivers.genicam.liveness import LivenessCheck, has_external_trigger


def choice(name, *entries, extra=""):
    options = "".join(
        f'<EnumEntry Name="{entry}"><Value>{number}</Value></EnumEntry>'
        for number, entry in enumerate(entries)
    )
    return f'<Enumeration Name="{name}">{extra}{options}<Value>0</Value></Enumeration>'


def number(kind, name, low, high, extra="", tail=""):
    limits = f"<Value>{low}</Value><Min>{low}</Min><Max>{high}</Max>"
    return f'<{kind} Name="{name}">{extra}{limits}{tail}</{kind}>'


def node_map(**features):
    nodes = NodeMap()
    nodes.load_xml_from_string(description(**features))
    return nodes


@pytest.fixture
def maps():
    remote = node_map(
        AcquisitionMode=choice("AcquisitionMode", "SingleFrame", "Continuous"),
        PixelFormat=choice("PixelFormat", "RGB8", "Mono8", "Mono10"),
        Width=number("Integer", "Width", 8, 768, tail="<Inc>4</Inc>"),
        Height=number("Integer", "Height", 576, 576, "<ImposedAccessMode>RO</ImposedAccessMode>"),
        ExposureAuto=choice("ExposureAuto", "Continuous", "Off"),
        Ticks=number("Integer", "Ticks", 1, 1000),
        ExposureTime='<Converter Name="ExposureTime"><FormulaTo>FROM/8</FormulaTo>'
        "<FormulaFrom>TO*8</FormulaFrom><pValue>Ticks</pValue><Unit>us</Unit></Converter>",
        GainRaw=number("Integer", "GainRaw", 0, 500),
        TriggerSelector=choice("TriggerSelector", "AcquisitionStart", "FrameStart"),
        TriggerSource=choice("TriggerSource", "Software", "Line1"),
        TriggerMode=choice("TriggerMode", "Off", "On"),
        LineSelector=choice("LineSelector", "Line1", "Line2"),
        LineMode=choice("LineMode", "Input", "Output"),
        LineSource=choice("LineSource", "Off", "ExposureActive"),
        ReverseX='<Boolean Name="ReverseX"><Value>false</Value></Boolean>',
        ResetTicks='<Command Name="ResetTicks"><pValue>Reset</pValue>'
        "<CommandValue>7</CommandValue></Command>",
        Reset=number("Integer", "Reset", 0, 9, "<ImposedAccessMode>WO</ImposedAccessMode>"),
    )
    device = node_map(
        Controlled=number("Integer", "Controlled", 0, 1),
        StrobeDuration=number(
            "Float", "StrobeDuration", 1, 100, "<pIsAvailable>Controlled</pIsAvailable>"
        ),
    )
    return {"remote": remote, "device": device, "interface": NodeMap()}


def test_named_settings_reach_the_standard_features(maps):
    settings = GenicamSettings(
        pixel_format="Mono10",
        width=640,
        height=576,
        exposure_us=803,
        gain=12.0,
        trigger="Line1",
        fps=60,
        strobe_line="Line2",
        features=(Feature("ReverseX", True), Feature("ResetTicks")),
    )
    configure(maps, settings)
    expected = {
        "AcquisitionMode": "Continuous",
        "PixelFormat": "Mono10",
        "Width": 640,
        "ExposureAuto": "Off",
        "ExposureTime": 800,
        "GainRaw": 12,
        "TriggerSelector": "FrameStart",
        "TriggerSource": "Line1",
        "TriggerMode": "On",
        "LineSelector": "Line2",
        "LineMode": "Output",
        "LineSource": "ExposureActive",
        "ReverseX": True,
    }
    assert {name: maps["remote"].get_node(name).value for name in expected} == expected


@pytest.mark.parametrize(("found", "left"), [("RGB8", "Mono8"), ("Mono10", "Mono10")])
def test_with_no_pixel_format_only_an_unreadable_one_is_changed(maps, found, left):
    maps["remote"].PixelFormat.value = found
    configure(maps, GenicamSettings())
    assert maps["remote"].PixelFormat.value == left


def test_features_are_set_in_the_order_written(maps):
    features = (Feature("Controlled", 1, "device"), Feature("StrobeDuration", 20, "device"))
    with pytest.raises(CameraError, match="StrobeDuration of the device module is not available"):
        configure(maps, GenicamSettings(features=features[::-1]))
    configure(maps, GenicamSettings(features=features))
    assert maps["device"].StrobeDuration.value == 20


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (Feature("Widht", 8), "remote module has no feature Widht; did you mean Width"),
        (Feature("Width", 8, "interface"), "interface module has no feature Width; is it in"),
        (Feature("Width", 770), "Width cannot be 770; allowed: 8 to 768 in steps of 4"),
        (Feature("Width", 10), "in steps of 4"),
        (Feature("Width", True), "Width cannot be True"),
        (Feature("Width", "wide"), "Width cannot be 'wide'"),
        (Feature("Width"), "needs a value"),
        (Feature("Height", 480), "Height cannot be 480: it is read-only, at 576"),
        (Feature("ExposureTime", 1e6), "allowed: 8 to 8000 us"),
        (Feature("ExposureTime", 19), "was set to 19 but reads back as 16.0"),
        (Feature("PixelFormat", "Mono12"), "allowed: RGB8, Mono8, Mono10"),
        (Feature("ReverseX", "yes"), "allowed: true, false"),
        (Feature("ResetTicks", 1), "takes no value"),
        (Feature("Root", 1), "Root is not a feature that holds a value"),
    ],
)
def test_each_mistake_has_its_own_message(maps, feature, message):
    with pytest.raises(CameraError, match=message):
        configure(maps, GenicamSettings(features=(feature,)))


def camera_with(**features):
    return {"remote": node_map(**features), "device": NodeMap()}


def as_delivered():
    return camera_with(
        Gamma='<Float Name="Gamma"><Value>0.8</Value><Min>0.1</Min><Max>4</Max></Float>',
        GammaEnable='<Boolean Name="GammaEnable"><Value>true</Value></Boolean>',
        GainAuto=choice("GainAuto", "Continuous", "Off"),
        ExposureAuto=choice("ExposureAuto", "Continuous", "Off"),
    )


def test_gamma_and_automatic_controls_are_turned_off():
    maps = as_delivered()
    turned_off = ("ExposureAuto", "GainAuto", "Gamma", "GammaEnable")
    assert configure(maps, GenicamSettings()) == ImageControls(1.0, "Off", "Off", None, turned_off)
    assert (maps["remote"].Gamma.value, maps["remote"].GammaEnable.value) == (1.0, False)


def test_configured_gamma_and_automatic_gain_stay_on():
    features = (Feature("Gamma", 0.5), Feature("GainAuto", "Continuous"))
    controls = configure(as_delivered(), GenicamSettings(features=features))
    assert controls == ImageControls(0.5, "Continuous", "Off", None, ("ExposureAuto",))


def test_a_gamma_in_the_makers_own_unit_is_only_reported():
    maps = camera_with(Gamma=number("Integer", "Gamma", 100, 500))
    assert configure(maps, GenicamSettings()) == ImageControls(gamma=100)


def with_triggers(*selectors):
    return camera_with(
        TriggerSelector=choice("TriggerSelector", *selectors),
        TriggerSource=choice("TriggerSource", "Software", "Line1"),
        TriggerMode=choice("TriggerMode", "Off", "On"),
    )


def test_the_trigger_goes_to_the_selector_that_starts_a_frame():
    maps = with_triggers("AcquisitionStart", "ExposureStart", "ExposureEnd")
    configure(maps, GenicamSettings(trigger="Line1"))
    assert maps["remote"].TriggerSelector.value == "ExposureStart"

    maps = with_triggers("LineStart", "AcquisitionStart")
    with pytest.raises(CameraError, match=r"set trigger_selector .* LineStart, AcquisitionStart"):
        configure(maps, GenicamSettings(trigger="Line1"))
    configure(maps, GenicamSettings(trigger="Line1", trigger_selector="AcquisitionStart"))
    assert maps["remote"].TriggerSelector.value == "AcquisitionStart"


@pytest.mark.parametrize(
    ("keys", "external"),
    [
        ({"trigger": "Line1"}, True),
        ({"trigger": "Off"}, False),
        ({"trigger": "Software", "fps": 5}, False),
        ({}, False),
        ({"external_trigger": True}, True),
        ({"trigger": "Line1", "external_trigger": False}, False),
    ],
)
def test_an_external_trigger_is_recognised(keys, external):
    maps, settings = with_triggers("FrameStart"), GenicamSettings(**keys)
    configure(maps, settings)
    assert has_external_trigger(maps, settings) is external


@pytest.mark.parametrize(("source", "external"), [("LIN1", True), ("Immediate", False)])
def test_a_grabbers_trigger_input_is_recognised(source, external):
    grabber = node_map(
        CameraControlMethod=choice("CameraControlMethod", "RG"),
        CycleTriggerSource=choice("CycleTriggerSource", source),
    )
    maps = {"remote": NodeMap(), "device": grabber}
    assert has_external_trigger(maps, GenicamSettings()) is external


def test_a_camera_behind_a_grabber_is_asked_over_its_serial_port(maps, jai):
    settings = GenicamSettings(serial_port=jai.port, serial_commands=("TR=2", "TR=1"))
    check = LivenessCheck(maps["remote"], settings)
    jai.values["TR"] = "1"
    check.run()
    jai.values["TR"] = "0"  # As after a power cut.
    with pytest.raises(CameraError, match="reads back TR=0"):
        check.run()
