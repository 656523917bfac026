"""A walk's inputs as a bag, written by a thread so that a slow or full disk delays no warning."""

import queue
import threading
from contextlib import ExitStack
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.health import Fault
from cbir_nav.messages import fields
from cbir_nav.messages.bag import new_bag
from cbir_nav.messages.fields import Message
from cbir_nav.messages.sensors import jpeg_message
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.sources.pictures.jpeg import encode_jpeg

_JPEG_QUALITY = 90
_MOST_WAITING = 100


class Recorder:
    """`camera` is a calibration, to be recorded with each picture."""

    def __init__(self, folder: Path, camera: Camera | None, monitor: Monitor) -> None:
        if folder.exists():
            raise CbirNavError(f"{folder} exists already: --record needs a new folder")
        self._folder, self._camera, self._monitor = folder, camera, monitor
        self._files = ExitStack()
        self._bag = self._files.enter_context(new_bag(folder))
        self._waiting: queue.Queue[tuple[str, Message, int] | None] = queue.Queue(_MOST_WAITING)
        self._writer = threading.Thread(target=self._work, daemon=True)
        self._writer.start()

    def add(self, topic: str, message: Message, stamp_ns: int) -> None:
        if self._writer.is_alive():
            try:
                self._waiting.put_nowait((topic, message, stamp_ns))
            except queue.Full:
                self._complain("the disk is too slow, so pictures are left out")

    def close(self) -> None:
        while self._writer.is_alive():
            try:
                self._waiting.put(None, timeout=0.1)
            except queue.Full:
                continue
            self._writer.join()

    def _work(self) -> None:
        try:
            with self._files:
                for item in iter(self._waiting.get, None):
                    self._write(*item)
        except OSError as error:
            self._complain(f"{error.strerror or error}; the walk goes on without it")

    def _write(self, topic: str, message: Message, stamp_ns: int) -> None:
        given = message.fields
        if self._camera and topic.startswith("image"):
            self._bag.write(
                "camera_info", fields.camera_info(given["header"], self._camera), stamp_ns
            )
        if message.type == fields.IMAGE:
            pixels = given["data"].reshape(given["height"], given["width"], -1)
            message = jpeg_message(given["header"], encode_jpeg(pixels, _JPEG_QUALITY))
        self._bag.write(topic, message, stamp_ns)

    def _complain(self, text: str) -> None:
        self._monitor.state("record", Fault.FAILED, f"recording {self._folder}: {text}", lasts_s=0)
