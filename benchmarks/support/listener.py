"""A simulated wearer, who knows nothing but what is heard, and follows it late and roughly."""

import math
import re

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.body import wrap

LATE_S, ROUGH_DEG, VEER_DEG_PER_M = 0.6, 10.0, 2.0
SPEED_M_S, TURN_RAD_S, LOOK_RAD_S = 1.0, 1.2, 0.5
_TONE_PERIOD_S, _LETTER_S = 0.7, 0.055
_SLOW_M, _CREEP_M_S = 3.0, 0.25
_UNLED_S, _LOOKS_AFTER_S = 1.6, 4.0
_SIDES = {"left": 1, "right": -1}


class Listener:
    """Turns to the tone and to spoken directions, and slows as the pips quicken.

    With no tone it stops, and then turns on the spot, unless it was told of a kerb or a crosswalk.
    """

    def __init__(self, x, y, yaw, seed):
        self.pose, self._rng = Pose.planar(x, y, yaw), np.random.default_rng(seed)
        self._veer = self._rng.choice([-1, 1]) * math.radians(VEER_DEG_PER_M)
        self._heard, self._aim, self._pips_m = [], yaw, math.inf
        self._sounded_at = self._led_at = self._now = 0.0
        self.arrived = False

    def hear(self, advice, now):
        """As the mixer would sound it. A phrase is understood once half of it has been said."""
        yaw, due = self.pose.yaw, now + LATE_S
        self._heard.append((due, self._on_pips, advice.hazard_m))
        if advice.utterance:
            text = advice.utterance.text
            self._heard.append((due + _LETTER_S * len(text) / 2, self._on_words, text, yaw))
        if advice.tone_sounds and now - self._sounded_at >= _TONE_PERIOD_S:
            self._sounded_at, bearing = now, math.atan2(advice.cue[1], advice.cue[0])
            self._heard.append((due, self._turn_to, yaw + bearing - advice.head_turn))

    def move(self, step_s, now):
        """Gives the speed."""
        due, self._now = [sound for sound in self._heard if sound[0] <= now], now
        self._heard = [sound for sound in self._heard if sound[0] > now]
        for _, react, *what in due:
            react(*what)
        off, unled_s = wrap(self._aim - self.pose.yaw), now - self._led_at
        speed = np.interp(self._pips_m, (1, _SLOW_M), (_CREEP_M_S, SPEED_M_S))
        speed *= abs(off) < 0.6 and unled_s < _UNLED_S
        self._aim += self._veer * speed * step_s
        self._aim += LOOK_RAD_S * step_s * np.sign(self._veer) * (unled_s > _LOOKS_AFTER_S)
        turn = np.clip(off, -TURN_RAD_S * step_s, TURN_RAD_S * step_s)
        self.pose = self.pose @ Pose.planar(speed * step_s, 0, turn)
        return float(speed)

    def _on_pips(self, range_m):
        self._pips_m = range_m * self._rng.lognormal(0, 0.15)

    def _on_words(self, text, yaw):
        side = _SIDES.get((re.findall(r"left|right", text) or [""])[-1], 0)
        unled = self._now - self._led_at > _TONE_PERIOD_S + 0.2
        if text.startswith("Arrived"):
            self.arrived = True
        elif hour := re.search(r"(?:path is at|ends\..*,|runs to) (\d+) o'clock", text):
            self._turn_to(yaw - math.radians(30 * int(hour[1])))
        elif unled and ("Room" in text or "Bear" in text):
            self._turn_to(yaw + side * math.radians(25))
        elif unled and text.startswith(("Kerb ahead", "Crosswalk")):
            self._led_at = self._now + 1

    def _turn_to(self, direction):
        self._aim = direction + math.radians(self._rng.normal(0, ROUGH_DEG))
        self._led_at = self._now
