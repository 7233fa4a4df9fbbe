"""What the lab's routes share."""

from typing import Annotated

from fastapi import Depends, Request

from formwatch.outputs.lab.workers import Lab
from formwatch.storage.lab import LabStore


async def _lab(request: Request) -> Lab:
    lab: Lab = request.app.state.lab
    return lab


RunningLab = Annotated[Lab, Depends(_lab)]


def _store(lab: RunningLab) -> LabStore:
    return lab.store()


Store = Annotated[LabStore, Depends(_store)]
