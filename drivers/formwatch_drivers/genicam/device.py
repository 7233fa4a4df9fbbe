"""Loading producers and opening a device, through harvesters."""

import logging
from collections.abc import Sequence
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from genicam import genapi, gentl
from harvesters.core import Harvester, ParameterKey, ParameterSet

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.features import GENICAM_ERRORS, explain, find
from formwatch_drivers.genicam.messages import Device
from formwatch_drivers.genicam.settings import GenicamSettings

_BUFFERS = 32  # Half a second at 60 frames a second, should this process be kept waiting.
# GenTL's DEVICE_ACCESS_STATUS values.
_ACCESS = {1: "free", 2: "read only", 3: "no access", 4: "in use", 5: "in use", 6: "in use"}


class Producers:
    """The loaded producers. A process may make only one of these: a second sees no devices."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._names = ", ".join(file.name for file in files)
        # harvesters only logs why a producer or an interface would not open.
        log_records = BufferingHandler(capacity=100)
        log_records.setLevel(logging.WARNING)
        logger = logging.Logger("harvesters", logging.WARNING)
        logger.addHandler(log_records)
        self._harvester = Harvester(logger=logger)
        failures = []
        for file in files:
            try:
                self._harvester.add_file(str(file), check_existence=True, check_validity=True)
            except OSError as error:
                cause = str(error).removeprefix(f"{file}: ") or "it is missing"
                failures.append(f"cannot load the GenTL producer {file}: {cause}")
        self._harvester.update()
        if not self._harvester.device_info_list:
            if failures:
                raise CameraError("; ".join(failures))
            if log_records.buffer:
                cause = " ".join(log_records.buffer[0].getMessage().split())
                raise CameraError(f"{self._names} does not start as a GenTL producer: {cause}")
        logger.disabled = True

    def devices(self) -> list[Device]:
        return [
            Device(
                index=index,
                serial_number=info.property_dict["serial_number"],
                vendor=info.property_dict["vendor"],
                model=info.property_dict["model"],
                transport=info.property_dict["tl_type"],
                access=_ACCESS.get(info.property_dict["access_status"]),
                producer=info.parent.parent.parent.path_name,
            )
            for index, info in enumerate(self._harvester.device_info_list)
        ]

    def open(self, settings: GenicamSettings) -> Any:
        """Open the chosen device for exclusive use, and return its `ImageAcquirer`."""
        device = self._choose(settings)
        config = ParameterSet(
            {
                ParameterKey.NUM_BUFFERS_FOR_FETCH_CALL: _BUFFERS,
                ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False,
            }
        )
        if settings.xml_file:
            _check_description(settings.xml_file)
            config.add(ParameterKey.REMOTE_DEVICE_SOURCE_XML_FILE_PATH, str(settings.xml_file))
        try:
            acquirer = self._harvester.create(device.index, config=config)
        except (gentl.ResourceInUseException, gentl.AccessDeniedException, gentl.BusyException):
            raise CameraError(
                f"{device} is in use: close the vendor's viewer, or stop the other formwatch"
            ) from None
        except GENICAM_ERRORS as error:
            raise CameraError(f"cannot open {device}: {explain(error)}") from error
        if len(acquirer.data_streams) != 1:
            raise CameraError(
                f"{device} has {len(acquirer.data_streams)} streams, and formwatch reads just one"
            )
        if find(acquirer.remote_device.node_map, "AcquisitionStart") is None:
            raise CameraError(
                f"{device} has no GenICam description with an AcquisitionStart command: "
                "set xml_file to the one from the maker of the camera or the frame grabber"
            )
        return acquirer

    def close(self) -> None:
        self._harvester.reset()

    def _choose(self, settings: GenicamSettings) -> Device:
        devices = self.devices()
        if not devices:
            raise CameraError(f"{self._names} finds no device: check the camera's power and cable")
        if settings.serial_number is None:
            wanted = f"index {settings.index or 0}"
            matches = [device for device in devices if device.index == (settings.index or 0)]
        else:
            wanted = f"serial number {settings.serial_number}"
            matches = [each for each in devices if each.serial_number == settings.serial_number]
        if not matches:
            present = ", ".join(f"{device.index}: {device}" for device in devices)
            raise CameraError(f"no device has {wanted}; present are {present}")
        return matches[0]


def _check_description(file: Path) -> None:
    """Refuse a damaged file here, because harvesters would only log the error."""
    node_map = genapi.NodeMap()
    load = node_map.load_xml_from_zip_file if is_zipfile(file) else node_map.load_xml_from_file
    try:
        load(str(file))
    except GENICAM_ERRORS as error:
        raise CameraError(f"{file} is not a GenICam description: {explain(error)}") from error
