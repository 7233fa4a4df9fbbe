"""Learning references, marking good history, and choosing among the stored versions."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from formwatch.errors import ConflictError, ModelError, NotFoundError
from formwatch.formation.model_file import parse_model
from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.learning import Learning, TrainingJob
from formwatch.runtime.references import References
from formwatch.storage import marks
from formwatch.storage.marks import Mark
from formwatch.storage.models import ModelVersion


@dataclass(frozen=True, slots=True)
class LearningOutcome:
    camera: str
    job: TrainingJob | None
    refused: str | None
    """Why this camera is not learning."""


@dataclass(frozen=True, slots=True)
class GradeReferences:
    grade: str
    same_model_as: str | None
    versions: dict[str, int | None]
    """By camera; null where the grade has no reference."""


class ReferenceCommands(CommandGroup):
    async def learn(
        self,
        camera: str,
        grade: str | None,
        seconds: float | None,
        extend: bool,
        confirm: bool,
        who: str,
    ) -> TrainingJob:
        """Start learning from `seconds` of live frames, or if that is None from marked history."""
        monitor, config, channel = self._monitor, self._config, self._monitor.channel(camera)
        owner = self._owner(grade)
        sharing = config.grades_sharing(owner)
        job = TrainingJob(camera, owner, who, seconds, extend, confirm, sharing)
        marked = None
        if seconds is None:
            key = self._record_name(camera)
            marked = await self._long_query(marks.marked_samples, key, [owner, *sharing])
            if marked.in_alarm_s and not confirm:
                raise ConflictError(
                    f"{marked.in_alarm_s} s of what is marked good were in alarm; "
                    'to learn all the same, send "confirm": true'
                )
        with monitor.changing():
            if seconds and owner != self._owner(None):
                raise ConflictError(
                    f"the grade being made is {monitor.machine.grade!r}, not {owner!r}"
                )
            if extend and owner not in channel.references.in_force:
                raise ConflictError(f"grade {owner!r} has no model to extend")
            channel.jobs.require_can_learn(job)
            learning = channel.jobs.learning = Learning(
                job, config.cameras[camera], channel.references, self._records, monitor.learner
            )
            learning.start(marked)
        started = learning.job
        await self._stored()
        return started

    async def learn_all(
        self, grade: str | None, seconds: float | None, extend: bool, confirm: bool, who: str
    ) -> list[LearningOutcome]:
        async def attempt(camera: str) -> LearningOutcome:
            try:
                job = await self.learn(camera, grade, seconds, extend, confirm, who)
            except ConflictError as error:
                return LearningOutcome(camera, None, str(error))
            return LearningOutcome(camera, job, None)

        outcomes = await asyncio.gather(*map(attempt, self._config.cameras_across_web()))
        if not any(outcome.job for outcome in outcomes):
            raise ConflictError("; ".join(f"{each.camera}: {each.refused}" for each in outcomes))
        return outcomes

    def by_grade(self) -> list[GradeReferences]:
        """List the grades that are configured, are being made, or have a reference."""
        in_force = {name: self._of(name).in_force for name in self._config.cameras_across_web()}
        grades = {self._monitor.machine.grade, *self._config.grades}.union(*in_force.values())
        table = []
        for grade in sorted(grades):
            owner = self._owner(grade)
            versions = {
                camera: own[owner].version.version if owner in own else None
                for camera, own in in_force.items()
            }
            table.append(GradeReferences(grade, None if owner == grade else owner, versions))
        return table

    def learning(self, camera: str) -> TrainingJob | None:
        learning = self._monitor.channel(camera).jobs.learning
        return learning.job if learning else None

    def cancel_learning(self, camera: str, who: str) -> TrainingJob:
        with self._monitor.changing():
            learning = self._monitor.channel(camera).jobs.learning
            if learning is None or not learning.job.running:
                raise ConflictError(f"{camera} is not learning")
            learning.abort("cancelled", who)
            return learning.job

    async def marks(self, camera: str) -> list[Mark]:
        return await self._query(marks.list_marks, self._record_name(camera))

    async def mark(self, camera: str, start: datetime, end: datetime, note: str, who: str) -> Mark:
        if end > (self._records.clock.now() + 60).utc:
            raise ConflictError("the stretch ends in the future")
        period = start.timestamp(), end.timestamp()
        mark = await self._query(marks.add_mark, self._record_name(camera), period, who, note)
        return await self._journal_mark(camera, who, "marked good", mark)

    async def unmark(self, camera: str, mark_id: int, who: str) -> Mark:
        mark = await self._query(marks.remove_mark, self._record_name(camera), mark_id)
        if mark is None:
            raise NotFoundError(f"camera {camera} has no mark {mark_id}")
        return await self._journal_mark(camera, who, "unmarked", mark)

    async def versions(self, camera: str) -> list[ModelVersion]:
        return await asyncio.to_thread(self._of(camera).store.versions)

    async def file(self, camera: str, model_id: int) -> bytes:
        references = self._of(camera)
        return await asyncio.to_thread(lambda: references.store.file(references.find(model_id)))

    async def picture(self, camera: str, model_id: int) -> bytes | None:
        references = self._of(camera)
        return await asyncio.to_thread(lambda: references.store.picture(references.find(model_id)))

    async def import_file(
        self, camera: str, content: bytes, grade: str | None, who: str
    ) -> ModelVersion:
        channel = self._monitor.channel(camera)

        def check_and_add() -> ModelVersion:
            model, frame = parse_model(content, "the uploaded model"), channel.frame
            spec = channel.pipeline.chain.meter.spec_for(frame, model) if frame else model.spec
            if mismatch := model.spec.mismatch(spec):
                raise ModelError(f"the model does not fit camera {camera}: {mismatch}")
            return channel.references.add(model, self._owner(grade or model.grade), "imported", who)

        return await self._change(check_and_add)

    async def roll_back(self, camera: str, grade: str | None, who: str) -> ModelVersion:
        return await self._change(lambda: self._of(camera).roll_back(self._owner(grade), who))

    async def restore(self, camera: str, model_id: int, who: str) -> ModelVersion:
        references = self._of(camera)
        return await self._change(lambda: references.restore(references.find(model_id), who))

    def _of(self, camera: str) -> References:
        return self._monitor.channel(camera).references

    def _owner(self, grade: str | None) -> str:
        """Return the grade whose reference judges this one, by default the one being made."""
        return self._config.model_grade(grade or self._monitor.machine.grade)

    async def _change(self, change: Callable[[], ModelVersion]) -> ModelVersion:
        version = await asyncio.to_thread(change)
        self._monitor.refresh()
        await self._stored()
        return version

    async def _journal_mark(self, camera: str, who: str, action: str, mark: Mark) -> Mark:
        period = f"{mark.start:%FT%TZ} to {mark.end:%FT%TZ}"
        self._records.journal(who, "model", action, period, camera)
        await self._stored()
        return mark
