"""What a wearer can ask for, by name: the same from keys, a phone's page and ROS services."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from cbir_nav.guidance import answers
from cbir_nav.guidance.guide import Guide
from cbir_nav.store.surroundings import Landmark

Request = Callable[[float], str]
"""Takes the time, and gives the answer, which is also spoken."""
Errand = Callable[[], "Future[str] | None"]
"""Starts slow work in another part. None means that the part is not there."""

_MENU = (
    "what_is_ahead",
    "where_am_i",
    "repeat",
    "read_that",
    "list_places",
    "take_me_back",
    "stop",
    "add_place",
    "more_talk",
    "less_talk",
)
_MENU_LASTS_S = 30.0
_PLACES_LISTED = 3
_READING_LIMIT_S, _SAVING_LIMIT_S = 10.0, 60.0


class _Pending(NamedTuple):
    result: Future[str]
    deadline: float
    tell: Callable[[str | None, float], str]
    """Speaks the result, which is None after a failure."""


class Controls:
    """Call one of the `requests`, and `collect` before each `Guide.advise`, all in one thread.

    `next` and `previous` step through a spoken menu, so that three buttons reach everything:
    the places after `list_places`, and otherwise the other requests.

    `read_text` gives the text in view. `save_place` stores where the wearer stands, and gives the
    name that it is stored under.
    """

    def __init__(self, guide: Guide, read_text: Errand, save_place: Errand) -> None:
        self._guide, self._read_text, self._save_place = guide, read_text, save_place
        self._pending: dict[str, _Pending] = {}
        self._entries: list[Landmark | str] = []
        self._index, self._stepped_at = 0, -math.inf
        self.requests: dict[str, Request] = {
            "list_places": self._list_places,
            "next": functools.partial(self._step, 1),
            "previous": functools.partial(self._step, -1),
            "go": functools.partial(self._choose, self._nothing_chosen),
            "select": functools.partial(self._choose, guide.what_is_ahead),
            "stop": functools.partial(guide.take_me_to, ""),
            "take_me_back": guide.take_me_back,
            "repeat": guide.repeat,
            "what_is_ahead": guide.what_is_ahead,
            "where_am_i": guide.where_am_i,
            "read_that": self._read_that,
            "add_place": self.add_place,
            "more_talk": functools.partial(guide.change_verbosity, 1),
            "less_talk": functools.partial(guide.change_verbosity, -1),
            "next_verbosity": guide.next_verbosity,
        }

    def places(self) -> list[tuple[Landmark, str]]:
        """The map's landmarks, nearest first, each with the words for where it is."""
        guide = self._guide
        nearest = answers.nearest_first(guide.situation.body, guide.area.landmarks)
        return [(mark, self._words(mark)) for mark in nearest]

    def add_place(self, now: float, save: Errand | None = None) -> str:
        """`save` takes the place of `save_place`, to store it under a name of the wearer's."""
        if self._guide.situation.body.position is None:
            return self._guide.tell(self._guide.phrases.say("place_needs_pose"), now)
        start = save or self._save_place
        return self._send("saving", start, now + _SAVING_LIMIT_S, self._tell_saved, now)

    def collect(self, now: float) -> None:
        """Speak the results of the slow requests that have ended, or have taken too long."""
        for key, (result, deadline, tell) in list(self._pending.items()):
            if result.done() or now > deadline:
                del self._pending[key]
                succeeded = result.done() and result.exception() is None
                result.cancel()
                tell(result.result() if succeeded else None, now)

    def _list_places(self, now: float) -> str:
        phrases, places = self._guide.phrases, self.places()
        # The order is kept while the wearer steps through it, however they move.
        self._entries, self._index, self._stepped_at = [mark for mark, _ in places], 0, now
        if not places:
            return self._guide.tell(phrases.say("no_places"), now)
        is_lost = self._guide.situation.body.position is None
        opening = phrases.say("position_unknown" if is_lost else "nearest_first")
        listed = (words for _, words in places[:_PLACES_LISTED])
        return self._guide.tell(phrases.join(opening, *listed), now)

    def _step(self, by: int, now: float) -> str:
        if self._chosen(now) is None:
            self._entries, self._index = list(_MENU), min(by, 0)
        else:
            self._index = (self._index + by) % len(self._entries)
        self._stepped_at = now
        return self._guide.tell(self._words(self._entries[self._index]), now)

    def _choose(self, otherwise: Request, now: float) -> str:
        chosen, self._entries = self._chosen(now), []
        if isinstance(chosen, Landmark):
            return self._guide.take_me_to(chosen.name, now)
        return (self.requests[chosen] if chosen else otherwise)(now)

    def _chosen(self, now: float) -> Landmark | str | None:
        is_open = self._entries and now - self._stepped_at < _MENU_LASTS_S
        return self._entries[self._index] if is_open else None

    def _nothing_chosen(self, now: float) -> str:
        return self._guide.tell(self._guide.phrases.say("nothing_chosen"), now)

    def _words(self, entry: Landmark | str) -> str:
        phrases, body = self._guide.phrases, self._guide.situation.body
        if isinstance(entry, str):
            return phrases.say(f"menu_{entry}")
        if body.position is None:
            return phrases.landmark(entry)
        return phrases.whereabouts(entry.seen_with(body.tie_sigma_m), body.from_map(entry.position))

    def _read_that(self, now: float) -> str:
        deadline = now + _READING_LIMIT_S
        return self._send("reading", self._read_text, deadline, self._guide.read_out, now)

    def _send(
        self,
        key: str,
        start: Errand,
        deadline: float,
        tell: Callable[[str | None, float], str],
        now: float,
    ) -> str:
        """Start an errand, unless the same is under way, and say that it is."""
        if key not in self._pending:
            if (result := start()) is None:
                return tell(None, now)
            self._pending[key] = _Pending(result, deadline, tell)
        return self._guide.tell(self._guide.phrases.say(key), now)

    def _tell_saved(self, name: str | None, now: float) -> str:
        key = "place_not_saved" if name is None else "place_saved"
        say = self._guide.phrases.say
        return self._guide.tell_outcome(say(key, name=name), now, in_place_of=say("saving"))
