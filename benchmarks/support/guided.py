"""A guidance node, fed the other nodes' reports from exact truth."""

import time

from std_srvs.srv import Trigger

from benchmarks.support.rig import Player
from benchmarks.support.walker import ground, thing
from cbir_nav.messages.fields import NANOSECONDS
from cbir_nav.messages.reports import Report, packed
from cbir_nav.recognition.result import Recognition


class World:
    def __init__(self, network):
        self.network, self.scene, self.seen, self.delay_s = network, ground(), Recognition(), 0
        self.node = network.start("guidance_node", player="none", speech="none")
        self.speech = network.record("guidance/speech", "std_msgs/msg/String")
        self.player = Player(network, self.messages)
        self.hear("Ready", since=0)

    def messages(self, _=None):
        stamp_ns = time.time_ns() - self.delay_s * NANOSECONDS
        reports = (
            Report("segmentation", stamp_ns, scene=self.scene),
            Report("recognition", stamp_ns, recognition=self.seen),
        )
        return {f"{report.part}/report": packed(report) for report in reports}

    def hear(self, words, since):
        """How long after `since` a phrase with those words came."""

        def times():
            said = zip(self.speech.times, self.speech, strict=False)
            return [at for at, phrase in said if at >= since and words in phrase.data]

        return self.network.wait_for(times, repr(words))[0] - since

    def hazard_delay_s(self, number):
        """From sending a person in the way until the phrase, which differs from the last one."""
        range_m = 3 - number % 2
        self.seen, sent_at = Recognition((thing(range_m + 0.2, number=number),)), time.time()
        self.network.send(self.messages())
        delay_s = self.hear(f"Person, 12 o'clock, {range_m} metres", sent_at)
        self.seen = Recognition()
        return delay_s

    def silence_delay_s(self):
        """From the last message of the other nodes until their loss is announced."""
        self.player.stop()
        self.network.send(self.messages())
        delay_s = self.hear("Camera lost", time.time())
        self.player = Player(self.network, self.messages)
        self.hear("Ready", time.time())
        return delay_s

    def ask(self, service, kind=Trigger, **request):
        asked_at = time.time()
        answer = self.network.call(f"guidance/{service}", kind, **request)
        assert answer.success
        self.hear(answer.message, asked_at)
        return answer.message
