"""A simulated wearer, who knows nothing but what is heard, and follows it late and roughly."""

import collections
import math
import re

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.body import wrap

LATE_S, ROUGH_DEG, VEER_DEG_PER_M = 0.6, 12.0, 2.0
SPEED_M_S, SIDESTEP_M_S, TURN_RAD_S = 1.0, 0.5, 1.2
_TONE_PERIOD_S, _LETTER_S = 0.7, 0.055
_SLOW_M, _HALT_M = 2.5, 1.3
_SIDES = {"left": 1, "right": -1}


class Listener:
    """Turns to the tone and to spoken directions, and steps round what is said to be in the way."""

    def __init__(self, x, y, yaw, seed):
        self.pose, self._rng = Pose.planar(x, y, yaw), np.random.default_rng(seed)
        self._veer = self._rng.choice([-1, 1]) * math.radians(VEER_DEG_PER_M)
        self._heard = collections.deque()
        self.set_out()

    def set_out(self):
        self.arrived = self._walks = False
        self._aim, self._toned_at = self.pose.yaw, -math.inf
        self._pips_m, self._side = math.inf, 0
        self._aside_m = self._straight_m = 0.0

    def hear(self, advice, now):
        """As the mixer would sound it. A phrase is understood once it has been said."""
        yaw = self.pose.yaw
        self._heard.append((now + LATE_S, self._on_pips, advice.hazard_m))
        if advice.utterance:
            text = advice.utterance.text
            self._heard.append(
                (now + LATE_S + _LETTER_S * len(text) / 2, self._on_words, text, yaw)
            )
        sounds = advice.cue is not None and advice.all_well and not advice.hushed
        if sounds and now - self._toned_at >= _TONE_PERIOD_S:
            self._toned_at, bearing = now, math.atan2(advice.cue[1], advice.cue[0])
            self._heard.append((now + LATE_S, self._on_tone, yaw + bearing - advice.head_turn))

    def move(self, step_s, now):
        """Gives the speed."""
        due = [sound for sound in self._heard if sound[0] <= now]
        self._heard = collections.deque(sound for sound in self._heard if sound[0] > now)
        for _, react, *what in due:
            react(*what)
        off = wrap(self._aim - self.pose.yaw)
        speed = SPEED_M_S * (self._walks and abs(off) < 0.8)
        if self._side and self._pips_m < _SLOW_M:  # Until the pips stop, and a little more.
            self._aside_m, self._straight_m = max(self._aside_m, 0.15), self._pips_m + 1.5
            speed *= 0.5 * (self._pips_m > _HALT_M)
        aside_m = min(self._aside_m, SIDESTEP_M_S * step_s)
        ahead_m = speed * step_s
        self._aside_m -= aside_m
        self._straight_m = max(self._straight_m - ahead_m, 0)
        self._aim += self._veer * ahead_m
        turn = np.clip(off, -TURN_RAD_S * step_s, TURN_RAD_S * step_s)
        self.pose = self.pose @ Pose.planar(ahead_m, self._side * aside_m, turn)
        self._side *= bool(self._straight_m)
        return speed

    def _on_pips(self, range_m):
        self._pips_m = range_m * self._rng.lognormal(0, 0.15)

    def _on_tone(self, direction):
        if not self._straight_m:
            self._turn_to(direction)

    def _on_words(self, text, yaw):
        side = _SIDES.get((re.findall(r"left|right", text) or [""])[-1], 0)
        if "Room" in text:
            metres = re.search(r"(\d+) metre", text)
            self._side, self._aside_m = side, 0.4
            self._straight_m = 1.5 + (int(metres[1]) if metres else 1)
        elif hour := re.search(r"(?:path is at|ends\..*,|straight line,.*,) (\d+) o'clock", text):
            self._turn_to(yaw - math.radians(30 * int(hour[1])))
        elif "Bear" in text and not self._straight_m:
            self._turn_to(yaw + side * math.radians(20))
        elif text.startswith("Arrived"):
            self.arrived = True

    def _turn_to(self, direction):
        self._aim = direction + math.radians(self._rng.normal(0, ROUGH_DEG))
        self._walks = True
