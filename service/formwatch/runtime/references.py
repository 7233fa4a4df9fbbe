"""Which model is in force for each grade on one camera."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from formwatch.config import CameraConfig
from formwatch.core.names import DEFAULT_GRADE
from formwatch.errors import ConflictError, ModelError, NotFoundError
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.model_file import dump_model, load_model
from formwatch.formation.watch import FormationWatch, prepare
from formwatch.runtime.alarms import SERVICE
from formwatch.runtime.pictures import look_through
from formwatch.runtime.records import Records
from formwatch.storage.models import ModelStore, ModelVersion, Origin
from formwatch_drivers.frame import Frame

_DEMONSTRATION_FRAMES = 300


@dataclass(frozen=True, slots=True)
class Reference:
    version: ModelVersion
    model: FormationModel


class References:
    """`in_force` is replaced whole, so any thread may read it. Changes wait for the disk."""

    def __init__(
        self, name: str, config: CameraConfig, store: ModelStore, records: Records
    ) -> None:
        self.store = store
        self.in_force: Mapping[str, Reference] = {}
        self._name = name
        self._config = config
        self._records = records
        self._changing = threading.Lock()
        for version in store.versions():
            if version.in_force:
                self._use(Reference(version, store.load(version)))
        if config.model:
            self._take_configured(load_model(config.model))
        elif config.source == "simulated" and DEFAULT_GRADE not in self.in_force:
            self._learn_demonstration()
        if DEFAULT_GRADE not in self.in_force:
            self._compile(None)

    def find(self, model_id: int) -> ModelVersion:
        for version in self.store.versions():
            if version.id == model_id:
                return version
        raise NotFoundError(f"camera {self._name} has no model {model_id}")

    def add(
        self,
        model: FormationModel,
        grade: str,
        origin: Origin,
        who: str,
        frame: Frame | None = None,
    ) -> ModelVersion:
        """Store a new version, and put it in force."""
        if self._config.source == "camera" and model.source == "simulated":
            raise ModelError(f"{self._name} is a real camera, and cannot use a simulator's model")
        model = self._adopted(model, grade)
        with self._changing:
            version = self.store.add(
                model, grade, origin, who, look_through(frame) if frame else None
            )
            self._use(Reference(version, model))
        self._note(who, "added", version)
        return version

    def restore(self, version: ModelVersion, who: str) -> ModelVersion:
        reference = Reference(replace(version, in_force=True), self.store.load(version))
        with self._changing:
            self.store.put_in_force(version)
            self._use(reference)
        self._note(who, "restored", version)
        return reference.version

    def roll_back(self, grade: str, who: str) -> ModelVersion:
        """Go back to the version before the one in force."""
        current = self.in_force[grade].version.version if grade in self.in_force else 0
        for version in self.store.versions():
            if version.grade == grade and version.version < current:
                return self.restore(version, who)
        raise ConflictError(f"grade {grade!r} has no earlier model to go back to")

    def _adopted(self, model: FormationModel, grade: str) -> FormationModel:
        """File a model under a grade. One fitted without a pixel size takes the camera's."""
        optics = model.spec.optics
        optics = replace(optics, pixel_size_mm=optics.pixel_size_mm or self._config.pixel_size_mm)
        return replace(model, grade=grade, spec=replace(model.spec, optics=optics))

    def _use(self, reference: Reference) -> None:
        self._compile(reference.model)
        self.in_force = {**self.in_force, reference.version.grade: reference}

    def _compile(self, model: FormationModel | None) -> None:
        for dtype in self._config.pixel_types:
            prepare(model.spec if model else None, dtype)

    def _note(self, who: str, action: str, version: ModelVersion) -> None:
        detail = f"grade {version.grade}, version {version.version} ({version.origin})"
        self._records.note(who, "model", action, detail, self._name)

    def _take_configured(self, model: FormationModel) -> None:
        """Take the file only when it is new, so that a restart does not undo later learning."""
        taken = next((v for v in self.store.versions() if v.origin == "configuration"), None)
        content = dump_model(self._adopted(model, DEFAULT_GRADE))
        if taken is None or dump_model(self.store.load(taken)) != content:
            self.add(model, DEFAULT_GRADE, "configuration", SERVICE)

    def _learn_demonstration(self) -> None:
        """Learn from good paper made ahead of time, so that the first live frame is scored."""
        from formwatch_drivers.simulated import SimulatedCamera

        camera = self._config.make_camera()
        assert isinstance(camera, SimulatedCamera)
        watch = FormationWatch(self._config.optics, self._config.chart)
        times_s = np.arange(_DEMONSTRATION_FRAMES) / 60
        seen = [watch.add(camera.render(time_s)) for time_s in times_s]
        valid = [observation.sample is not None for observation in seen]
        model = learn_model(
            np.array(
                [observation.sample for observation in seen if observation.sample is not None]
            ),
            times_s[valid] + self._records.clock.now().unix_s,
            seen[-1].spec,
            grade=DEFAULT_GRADE,
            source="simulated",
            settings=self._config.chart,
        )
        self.add(model, DEFAULT_GRADE, "simulator", SERVICE, camera.render(times_s[-1]))
