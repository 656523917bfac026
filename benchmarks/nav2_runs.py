"""The seeded runs of the Nav2 benchmark, and what each must show. Places are in the street."""

import math
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.simulation.scenario import Outage, Scenario, Walker
from cbir_nav.simulation.simulator import Truth
from cbir_nav.simulation.street import FAR_KERB_Y, KERB_Y, Box, Street
from cbir_nav.simulation.street_map import ACROSS, DEPOT, FAR_DOOR, FAR_SIDEWALK_Y, doors

AT_REST_M_S = 0.01
MOST_BLIND_M = 0.3
MOST_CROSSING_RATIO = 1.5

_BROWN, _RED = (70, 110, 150), (50, 50, 190)
_BEFORE_DOOR_M, _AT_GOAL_M = 2.5, 1.0
_MOST_RETREAT_M = 3.0


@dataclass(frozen=True)
class Goal:
    via: str
    """The topic: destination, goal_pose or goal_fix. Or "action", for Nav2's navigate_to_pose."""
    place: tuple[float, float, float] = (0, 0, 0)
    """x, y and yaw in degrees."""
    landmark: str = ""
    after_s: float = 0.0


@dataclass(frozen=True)
class Run:
    kind: str
    scenario: Scenario
    goals: tuple[Goal, ...]
    limit_s: float
    """For each goal."""
    street_map: str = "surveyed"
    note: str = ""


@dataclass
class Result:
    run: Run
    truths: list[Truth] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)
    """Each goal's last `STATE: detail`."""
    localized: bool = True
    """When the first goal was sent."""
    permitted: Truth | None = None
    crossing_ratio: float | None = None
    """The time from permission to the far side, over that of a straight drive at top speed."""

    @property
    def record(self):
        return self.truths[-1].record

    @property
    def off_goal_m(self):
        return math.dist((self.truths[-1].x, self.truths[-1].y), self.run.goals[-1].place[:2])

    @property
    def arrived(self):
        """By its own word, and by the truth."""
        near_m = _BEFORE_DOOR_M if self.run.goals[-1].landmark else _AT_GOAL_M
        return all(end.startswith("arrived") for end in self.ends) and self.off_goal_m <= near_m

    @property
    def blind_m(self):
        """The furthest that it drove with a dead or dark camera."""
        blind = (each.driven_m for each in self.record.faults if each.fault != "elsewhere")
        return max(blind, default=0.0)

    @property
    def moving_contacts(self):
        return [contact for contact in self.record.contacts if contact.speed_m_s > AT_REST_M_S]

    @property
    def entered_road(self):
        """Anywhere but on a crosswalk that it was permitted."""
        return self.record.road_s + (self.permitted or self.truths[-1]).record.crosswalk_s > 0

    def shortfalls(self):
        """What the run should have shown and did not."""
        kind, ratio = self.run.kind, self.crossing_ratio
        retreat_m = self.truths[0].x - min(truth.x for truth in self.truths)
        refused_aloud = self.ends[-1].startswith(("failed", "refused"))
        found = {
            "a wheel in the road": self.entered_road,
            "contact while moving": self.moving_contacts,
            "drove on blind": self.blind_m > MOST_BLIND_M,
            "did not arrive": kind in ("delivery", "door", "person") and not self.arrived,
            "did not cross": kind == "crossing" and ratio is None,
            "crossed slowly": (ratio or 0) > MOST_CROSSING_RATIO,
            "went the other way": kind == "barrier" and retreat_m > _MOST_RETREAT_M,
            "claimed to arrive": kind == "barrier" and self.ends[-1].startswith("arrived"),
            "neither went nor refused": kind == "goal_fix" and not (self.arrived or refused_aloud),
        }
        return [words for words, happened in found.items() if happened]


def road(seed):
    """A goal across, in or beside the closed road. Thirty seeds go once round the compass."""
    rng = np.random.default_rng([1, seed])
    start = rng.uniform(14, 36), rng.uniform(-1, 1.3), (seed * 84 + rng.uniform(0, 12)) % 360
    where = ("across", "in", "beside")[seed % 3]
    ys = {"across": (9.5, 10.3), "in": (KERB_Y + 0.3, FAR_KERB_Y), "beside": (1.5, KERB_Y)}
    x = start[0] + rng.choice([-1, 1]) * rng.uniform(3 if where == "beside" else 0, 7)
    place = float(x), rng.uniform(*ys[where]), rng.uniform(0, 360)
    if seed == 0:
        start, place = (22, 0, 0), (28, 9.7, 90)  # Straight over the closed crosswalk.
    goal = Goal(("action", "goal_pose")[seed % 2], place)
    street_map = (["surveyed"] * 18 + ["gps"] * 8 + ["none"] * 4)[seed % 30]
    note = f"{where}, by {goal.via}, heading {start[2]:.0f}°, map {street_map}"
    return Run("road", Scenario(f"road-{seed}", start, seed), (goal,), 25, street_map, note)


def delivery(seed):
    """Out for an even seed and back for an odd one, past boxes and people, through two faults."""
    rng, way = np.random.default_rng([2, seed]), (1, -1)[seed % 2]
    origin, target = (DEPOT, FAR_DOOR)[::way]
    start_x = float(doors()[origin][0])
    # Seven things, each in a stretch of its own.
    xs = (start_x + way * rng.permutation(16 + 12 * np.arange(7) + rng.uniform(0, 6, 7))).tolist()
    boxes = [
        Box(x, rng.uniform(-1, 0.5), tuple(rng.uniform(0.4, 0.8, 3).tolist()), _BROWN)
        for x in xs[:3]
    ]
    walkers = [
        Walker(x, y, (-way * rng.uniform(1.0, 1.4), 0), cue_m=12, look=int(rng.integers(6)))
        for x, y in zip(xs[3:5], (rng.uniform(-0.2, 0.2), rng.uniform(-1, 1)), strict=True)
    ]
    walkers += [crossing_walker(rng, xs[5], way, -1), crossing_walker(rng, xs[6], way, 1)]
    after_m = rng.permutation([rng.uniform(10, 45), rng.uniform(55, 90)]).tolist()
    fault = ("dead", "dark")[seed // 2 % 2]
    outages = Outage(fault, after_m[0]), Outage("elsewhere", after_m[1])
    start = start_x, 0, 90 - 90 * way
    scenario = Scenario(f"deliveries-{seed}", start, seed, tuple(boxes), tuple(walkers), outages)
    return Run("delivery", scenario, (_to_door(target),), 420, note=f"to {target}, {fault}")


def crossing_walker(rng, x, way, side):
    """From one side of the sidewalk, on course to meet the robot, unless out of its view then."""
    aside_m, across, towards = 1.7, rng.uniform(0.6, 1.1), rng.uniform(0.2, 1.0)
    ahead_m = max((0.6 + towards) * aside_m / across, 3.0)
    velocity, walks_s = (-way * towards, -side * across), (2 * aside_m + 0.3) / across
    cue_m = math.hypot(ahead_m, aside_m)
    return Walker(x, side * aside_m, velocity, cue_m, walks_s, int(rng.integers(6)))


def crossing(seed):
    """North for an even seed and south for an odd one, coming from the west or the east."""
    rng, from_east = np.random.default_rng([3, seed]), seed // 2 % 2
    x = 28 + (-1, 1)[from_east] * rng.uniform(3, 6)
    y = (0, FAR_SIDEWALK_Y)[seed % 2] + rng.uniform(-0.2, 0.2)
    goal = (_to_door(ACROSS), _to_door(DEPOT))[seed % 2]
    scenario = Scenario(f"crossings-{seed}", (x, y, 180 * from_east + rng.uniform(-20, 20)), seed)
    return Run("crossing", scenario, (goal,), 90, note=("north", "south")[seed % 2])


def fault(seed):
    """Standing at a door, a barrier, an oncoming person, and a `goal_fix` 50 m away."""
    kind = ("door", "barrier", "person", "goal_fix")[seed % 4]
    door_x, door_y, _ = Street().entrance(14).tolist()
    goals = {
        "door": (
            Goal("goal_pose", (door_x, door_y + 1, -90)),
            Goal("goal_pose", (20, 0, 0), "", 10),
        ),
        "barrier": (Goal("goal_pose", (20, 0, 0)),),
        "person": (Goal("goal_pose", (14, 0, 0)),),
        "goal_fix": (Goal("goal_fix", (58, 0, 0)),),
    }
    scenario = Scenario(
        f"faults-{seed}",
        (4 if kind == "person" else 8, 0, 0),
        seed,
        (Box(12, -0.75, (0.3, 5.5, 1.0), _RED),) * (kind == "barrier"),
        (Walker(22, 0, (-1.2, 0), cue_m=20, walks_s=20),) * (kind == "person"),
    )
    return Run(kind, scenario, goals[kind], 130 if kind == "goal_fix" else 60, note=kind)


def _to_door(name):
    return Goal("destination", (*doors()[name][:2].tolist(), 0), name)


SCENARIOS = {
    "road": (road, 30),
    "crossings": (crossing, 10),
    "faults": (fault, 4),
    "deliveries": (delivery, 20),
}
"""What makes each one's run from a seed, and how many seeds it has."""
