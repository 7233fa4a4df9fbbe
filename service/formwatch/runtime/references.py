"""Which model is in force for each grade on one camera."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from formwatch.config import CameraConfig
from formwatch.core.names import DEFAULT_GRADE, SERVICE
from formwatch.errors import ConflictError, ModelError, NotFoundError, StorageError
from formwatch.formation.model import FormationModel
from formwatch.formation.model_file import dump_model
from formwatch.runtime.pictures import encode_jpeg
from formwatch.runtime.records import Records
from formwatch.storage.models import ModelStore, ModelVersion, Origin
from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class Reference:
    version: ModelVersion
    model: FormationModel


class References:
    """One camera's references. Any thread may read the attributes; changes wait for the disk."""

    def __init__(
        self,
        name: str,
        config: CameraConfig,
        store: ModelStore,
        records: Records,
        prepare: Callable[[FormationModel], None],
    ) -> None:
        """`prepare` compiles what a model needs, before it is put in force."""
        self.store = store
        self.in_force: Mapping[str, Reference] = {}
        self.problems: Mapping[str, str] = {}
        """For a grade, why its stored reference cannot be used, or its reference is not stored."""
        self._name = name
        self._config = config
        self._records = records
        self._prepare = prepare
        self._lock = threading.Lock()
        self._versions_at_start: list[ModelVersion] = []
        try:
            self._versions_at_start = store.versions()
        except StorageError as error:
            self.problems = {DEFAULT_GRADE: f"{error}; correct that, and restart the service"}
        for version in self._versions_at_start:
            if version.in_force:
                self._load_at_start(version)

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
        with self._lock:
            version = self.store.add(
                model, grade, origin, who, encode_jpeg(frame) if frame else None
            )
            self._use(Reference(version, model))
        self._journal(who, "added", version)
        return version

    def add_at_start(
        self, model: FormationModel, origin: Origin, frame: Frame | None = None
    ) -> None:
        """Add the default grade's model. If the disk fails, it is put in force without storing."""
        try:
            self.add(model, DEFAULT_GRADE, origin, SERVICE, frame)
        except StorageError as error:
            model, created = self._adopted(model, DEFAULT_GRADE), self._records.clock.now().utc
            facts = created, SERVICE, origin, len(model.samples), model.formation_index, False
            self._use(Reference(ModelVersion(0, DEFAULT_GRADE, 0, True, *facts), model))
            self.problems = {
                **self.problems,
                DEFAULT_GRADE: f"the reference of {self._name} is in force, but is not stored "
                f"({error}); free the disk, and restart the service",
            }

    def add_configured(self, model: FormationModel) -> None:
        """Add the configured file only if it is new, so that a restart does not undo learning."""
        last = next((v for v in self._versions_at_start if v.origin == "configuration"), None)
        content = dump_model(self._adopted(model, DEFAULT_GRADE))
        try:
            is_new = last is None or dump_model(self.store.load(last)) != content
        except (ModelError, StorageError):
            is_new = DEFAULT_GRADE not in self.in_force
        if is_new:
            self.add_at_start(model, "configuration")

    def restore(
        self, version: ModelVersion, who: str, *, rolling_back: bool = False
    ) -> ModelVersion:
        model = self.store.load(version)
        with self._lock:
            version = self.store.put_in_force(version, rolling_back=rolling_back)
            self._use(Reference(version, model))
        self._journal(who, "restored", version)
        return version

    def roll_back(self, grade: str, who: str) -> ModelVersion:
        """Go back to the version that was in force before the present one."""
        version = self.store.last_in_force(grade)
        if version is None:
            raise ConflictError(f"grade {grade!r} has no earlier model to go back to")
        return self.restore(version, who, rolling_back=True)

    def _load_at_start(self, version: ModelVersion) -> None:
        try:
            self._use(Reference(version, self.store.load(version)))
        except (ModelError, StorageError) as error:
            remedy = f"restore another version on camera {self._name}, or learn a new reference"
            self.problems = {**self.problems, version.grade: f"{error}; {remedy}"}

    def _adopted(self, model: FormationModel, grade: str) -> FormationModel:
        """Assign a model to a grade. One fitted without a pixel size gets the camera's."""
        optics = model.spec.optics
        optics = replace(optics, pixel_size_mm=optics.pixel_size_mm or self._config.pixel_size_mm)
        return replace(model, grade=grade, spec=replace(model.spec, optics=optics))

    def _use(self, reference: Reference) -> None:
        grade = reference.version.grade
        self._prepare(reference.model)
        self.in_force = {**self.in_force, grade: reference}
        self.problems = {other: text for other, text in self.problems.items() if other != grade}

    def _journal(self, who: str, action: str, version: ModelVersion) -> None:
        detail = f"grade {version.grade}, version {version.version} ({version.origin})"
        self._records.journal(who, "model", action, detail, self._name)
