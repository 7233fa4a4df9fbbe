"""Recording labelled frames for a trial."""

import asyncio

from formwatch.errors import ConflictError, NotFoundError
from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.recording import Recording, RecordingJob
from formwatch.storage.trials import Trial, TrialStore, folder_name


class TrialCommands(CommandGroup):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self._store = TrialStore(monitor.folder.trials, monitor.config.storage.trials_gb * 1e9)

    async def record(self, job: RecordingJob) -> RecordingJob:
        for name in job.trial, job.label:
            folder_name(name)
        if not await asyncio.to_thread(self._store.has_room):
            raise ConflictError("the quota for trials is used up: delete one, or raise trials_gb")
        with self._monitor.changing():
            jobs = self._monitor.channel(job.camera).jobs
            jobs.require_can_record(job.camera)
            jobs.recording = Recording(job, self._store, self._records)
            return jobs.recording.job

    def recording(self, camera: str) -> RecordingJob | None:
        recording = self._monitor.channel(camera).jobs.recording
        return recording.job if recording else None

    def cancel_recording(self, camera: str, who: str) -> None:
        recording = self._monitor.channel(camera).jobs.recording
        if recording is None or not recording.running:
            raise ConflictError(f"{camera} is not recording")
        recording.abort(f"cancelled by {who}")

    async def all(self) -> list[Trial]:
        return await asyncio.to_thread(self._store.trials)

    async def delete(self, trial: str, who: str) -> Trial:
        found = next((each for each in await self.all() if each.trial == trial), None)
        if found is None:
            raise NotFoundError(f"there is no trial {trial!r}")
        await asyncio.to_thread(self._store.remove, found)
        self._records.journal(who, "trial", "deleted", trial)
        await self._stored()
        return found
