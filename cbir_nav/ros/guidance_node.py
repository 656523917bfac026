"""Speech and tones for a wearable, from the other nodes' outputs. It never receives a picture."""

import functools
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from std_msgs.msg import String, UInt8MultiArray
from std_srvs.srv import SetBool, Trigger

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.controls import Controls, Errand
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Advice
from cbir_nav.guidance.speaker import Speaker, SpeakerSettings
from cbir_nav.health import Fault
from cbir_nav.messages.fields import Header
from cbir_nav.messages.guidance import TOPICS, advice_messages
from cbir_nav.messages.reports import AREA, Report, unpacked
from cbir_nav.pipeline.guidance import PERIOD_S, GuidancePart
from cbir_nav.pipeline.moment import GUIDANCE, PARTS
from cbir_nav.pipeline.settings import LockStepSettings
from cbir_nav.ros.node import BaseNode, run
from cbir_nav.ros.stopwatch import Stopwatch
from cbir_nav.ros.subscriptions import quality


class GuidanceNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("guidance_node")
        self.settings = self.read_settings(SpeakerSettings)
        self._lock_step = self.read_settings(LockStepSettings).lock_step
        self._guide = guide = Guide(self.settings)
        self._part = part = GuidancePart(guide)
        self._now = (lambda: part.timeline.time_s) if self._lock_step else Stopwatch(self)
        self._speaker = Speaker(
            self.settings, guide.phrases.language, self._on_sound_fault, on_loss=guide.say_afresh
        )
        self._controls = Controls(
            guide, self._errand("objects/read_faced"), self._errand("localization/add_place")
        )
        self.advertise(TOPICS)
        self.listen(AREA, UInt8MultiArray, self._on_area, depth=1)
        for name in PARTS:
            depth = 100 if self._lock_step else 1
            self.listen(f"{name}/report", UInt8MultiArray, self._on_report, depth)
        self.create_subscription(String, "destination", self._on_destination, quality(5))
        self.create_service(SetBool, "guidance/mute", self._on_mute)
        for name, answer in self._controls.requests.items():
            serve = functools.partial(self._serve, answer)
            self.create_service(Trigger, f"guidance/{name}", serve)
        self.every(PERIOD_S, self._advise)
        self.monitor.values["ready"] = True

    def close(self) -> None:
        self._speaker.close()

    def _on_area(self, message: Any) -> None:
        self._guide.use_area(unpacked(message, Area))
        self.monitor.values["has_map"] = True

    def _on_report(self, message: Any) -> None:
        report = unpacked(message, Report)
        if self._lock_step:
            for advice in self._part.gather(report):
                self._tell(advice, report.stamp_ns)
            return
        self._part.hear_live(report, self.now_ns(), self.settings.stale_after_s, self._now())
        if report.scene or report.recognition:
            self._advise()

    def _advise(self) -> None:
        now = self._now()
        self._controls.collect(now)
        if not self._lock_step:
            self._tell(
                self._guide.advise(now, self.monitor.health().only(Fault.NO_SOUND)), self.now_ns()
            )

    def _tell(self, advice: Advice, stamp_ns: int) -> None:
        self.send(advice_messages(advice, Header(stamp_ns)))
        self._speaker.follow(advice)
        self.monitor.note(GUIDANCE, advice.health.without(Fault.NO_SOUND))
        self.monitor.values.update(
            all_well=advice.all_well, checked=advice.checked, muted=self._guide.muted
        )

    def _on_sound_fault(self, what: str, text: str) -> None:
        self.monitor.state(what, Fault.FAILED if what == "wav" else Fault.NO_SOUND, text)

    def _on_destination(self, message: Any) -> None:
        with self.monitor.surviving("destination"):
            self._guide.take_me_to(message.data, self._now())

    def _on_mute(self, request: Any, response: Any) -> Any:
        return self._serve(functools.partial(self._guide.mute, request.data), request, response)

    def _serve(self, answer: Callable[[float], str], request: Any, response: Any) -> Any:
        with self.monitor.surviving("a request"):
            response.message, response.success = answer(self._now()), True
            self._advise()
        return response

    def _errand(self, service: str) -> Errand:
        """A call of another node's Trigger service, which gives its `message`."""
        client = self.create_client(Trigger, service)

        def start() -> Future[str] | None:
            if not client.service_is_ready():
                return None
            call, result = client.call_async(Trigger.Request()), Future[str]()

            def finish(_: Any) -> None:
                if result.cancelled():
                    return
                if (answer := call.result()).success:
                    result.set_result(answer.message)
                else:
                    result.set_exception(CbirNavError(answer.message))
                    self.get_logger().warning(f"{service}: {answer.message}")

            call.add_done_callback(finish)
            result.add_done_callback(lambda _: client.remove_pending_request(call))
            return result

        return start


def main() -> None:
    run(GuidanceNode)
