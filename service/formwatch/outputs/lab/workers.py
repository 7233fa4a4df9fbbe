"""The lab's store, its queue of files to measure, and its worker processes."""

import logging
import threading
from contextlib import suppress
from typing import Self

from formwatch.config import Config
from formwatch.dirt.model import load_dirt_model
from formwatch.errors import FormwatchError, StorageError
from formwatch.lab.batches.measuring import measure_file
from formwatch.lab.batches.models import add_model
from formwatch.runtime.worker_process import WorkerProcess
from formwatch.storage.folder import DataFolder
from formwatch.storage.lab import LabStore, Row

log = logging.getLogger(__name__)

_RETRY_S = 10


class Lab:
    """Use as a context manager. The queue is the store itself, so it outlives the process."""

    def __init__(self, config: Config, folder: DataFolder, beside_cameras: bool) -> None:
        self.beside_cameras = beside_cameras
        self.uploads = folder.uploads
        self.quota_bytes = config.storage.lab_gb * 1e9
        self.queries = WorkerProcess()
        """For totals, corrections and certificates, which must not wait for a scan."""
        self.trainer = WorkerProcess()
        self._counters = [WorkerProcess() for _ in range(1 if beside_cameras else 2)]
        self._model = load_dirt_model(config.scans.model) if config.scans.model else None
        self._store, self._is_open = LabStore(folder.lab), False
        self._lock = threading.Lock()
        self._work = threading.Semaphore(0)
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        for counter in self._counters:
            threading.Thread(target=self._measure_files, args=[counter], daemon=True).start()
        if self._store.database.exists():
            self.wake()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.wake()
        for worker in self.queries, self.trainer, *self._counters:
            worker.close()

    def store(self) -> LabStore:
        """Open the store at its first use, so that a fault in it never stops the cameras."""
        with self._lock:
            if not self._is_open:
                self._store.open()
                if self._model:
                    add_model(self._store, self._model, "the configuration")
                self._is_open = True
        return self._store

    def require_room(self, more_bytes: int) -> None:
        if self.store().used_bytes() + more_bytes > self.quota_bytes:
            raise StorageError(
                f"the lab's {self.quota_bytes / 1e9:g} GB of storage would be exceeded: "
                "delete a batch, or raise storage.lab_gb"
            )

    def wake(self) -> None:
        """Look for files that wait to be measured."""
        self._work.release(len(self._counters))

    def _measure_files(self, counter: WorkerProcess) -> None:
        while self._work.acquire() and not self._stopping.is_set():
            try:
                while not self._stopping.is_set() and (file := self.store().take_waiting_file()):
                    self._measure(counter, file)
            except FormwatchError as error:
                log.error("the lab cannot measure its scans: %s", error)
                self._stopping.wait(_RETRY_S)
                self._work.release()

    def _measure(self, counter: WorkerProcess, file: Row) -> None:
        try:
            counter.run(measure_file, self._store, file, self.quota_bytes)
        except Exception as error:  # Whatever one file does, it is named and the next is measured.
            if not isinstance(error, FormwatchError) and not self._stopping.is_set():
                log.exception("measuring file %d failed", file["id"])
            while not self._stopping.is_set():
                with suppress(StorageError):
                    self._store.fail_file(file, str(error) or type(error).__name__)
                    return
                self._stopping.wait(_RETRY_S)
