"""The shipped launch files in a ROS domain of their own, and one run after another through them."""

import collections
import math
import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np
import psutil
import yaml
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from ament_index_python import get_package_share_path
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from benchmarks.nav2_runs import Result
from benchmarks.support.network import NodeProcess, private_network
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import STRING, Header, Message
from cbir_nav.ros.filling import to_ros
from cbir_nav.ros.subscriptions import quality
from cbir_nav.simulation.robot import WHEELS
from cbir_nav.simulation.scenario import Scenario
from cbir_nav.simulation.simulator import Truth
from cbir_nav.simulation.street import FAR_KERB_Y, KERB_Y, STREET_FRAME
from cbir_nav.simulation.street_map import into_map, street_map
from cbir_nav.store.map import Map

_POSE, _FIX = "geometry_msgs/msg/PoseStamped", "sensor_msgs/msg/NavSatFix"
_ENDS = "arrived", "failed", "refused"
_ACTION_ENDS = {GoalStatus.STATUS_SUCCEEDED: "arrived", GoalStatus.STATUS_CANCELED: "cancelled"}
_REAL_PATIENCE_S = 300
_PLACING_S, _ASKING_S, _SETTLING_S = 6.0, 2.0, 1.0


def for_speed(parameters, speed):
    """Nav2's parameters, with its loops as quick in simulated time as they are meant to be.

    Those loops keep real time. An acceleration is spent in steps of one real period.
    """
    nodes = parameters | parameters["global_costmap"] | parameters["local_costmap"]
    of = {name: node.get("ros__parameters") for name, node in nodes.items()}
    controller, smoother = of["controller_server"], of["velocity_smoother"]
    scaled = [
        (controller, "controller_frequency", 20.0),
        (controller["FollowPath"], "max_angular_accel", 3.2),
        (smoother, "smoothing_frequency", 20.0),
        (smoother, "max_accel", [2.5, 0.0, 3.2]),
        (smoother, "max_decel", [-2.5, 0.0, -3.2]),
        (of["behavior_server"], "cycle_frequency", 10.0),
        (of["global_costmap"], "update_frequency", 5.0),
        (of["local_costmap"], "update_frequency", 5.0),
    ]
    for section, name, default in scaled:
        section[name] = np.multiply(section.get(name, default), float(speed)).tolist()
    return parameters


@contextmanager
def launched(kind, speed, folder, arguments):
    """A `Stack` with that kind of map. Its log goes into `folder`, and it is ended on leaving."""
    shipped = yaml.safe_load((get_package_share_path("cbir_nav") / "config/nav2.yaml").read_text())
    top_speed = shipped["controller_server"]["ros__parameters"]["FollowPath"]["desired_linear_vel"]
    (parameters := folder / "nav2.yaml").write_text(yaml.safe_dump(for_speed(shipped, speed)))
    path = None if kind == "none" else street_map(kind)
    command = ["ros2", "launch", "--noninteractive", "cbir_nav", "simulation.launch.xml"]
    command += [f"street_map:={kind}", f"speed:={speed}", f"nav2_params_file:={parameters}"]
    with private_network() as network:
        domain = str(network.node.context.get_domain_id())
        variables = {**os.environ, "ROS_DOMAIN_ID": domain, "ROS_LOG_DIR": str(folder / "ros")}
        log = folder / f"launch-{kind}.log"
        launch = NodeProcess([*command, "rviz:=false", *arguments], log, variables)
        try:
            yield Stack(network, launch, kind, path, top_speed)
        finally:
            _end(launch)


def _end(launch):
    """Launch goes first, or it would start its nodes again."""
    nodes = _nodes(launch)
    launch.kill()
    for end in psutil.Process.terminate, psutil.Process.kill:
        for node in nodes:
            with suppress(psutil.NoSuchProcess):
                end(node)
        nodes = psutil.wait_procs(nodes, timeout=5)[1]


def _nodes(launch):
    return psutil.Process(launch.process.pid).children(recursive=True) if launch.alive else []


class Stack:
    """Sends goals as a user's program would. Its waits are in simulated time."""

    def __init__(self, network, launch, kind, map_path, top_speed):
        self._network, self._launch, self._top_speed = network, launch, top_speed
        self._kind, self._map_path = kind, map_path
        network.namespace, node = "", network.node
        self._arriving, self._truth, self._state = collections.deque(), None, ""
        self._goal_state, self._seen, self._trace = None, [], None
        self.simulated_s = 0.0
        node.create_subscription(String, "/simulation/truth", self._on_truth, quality(20))
        node.create_subscription(
            String, "/delivery/state", self._on_state, quality(5, latched=True)
        )
        topics = {"/simulation/scenario": STRING, "/destination": STRING}
        for topic, type_name in (topics | {"/goal_pose": _POSE, "/goal_fix": _FIX}).items():
            network.publisher(topic, type_name)
        self._action = ActionClient(node, NavigateToPose, "/navigate_to_pose")
        self._cancel = node.create_client(CancelGoal, "/navigate_to_pose/_action/cancel_goal")
        self._permit = node.create_client(SetBool, "/ground/permit_crosswalk")
        self._is_active = node.create_client(Trigger, "/lifecycle_manager_navigation/is_active")
        self._come_up()

    def processor_s(self):
        """So far, by program."""
        used = collections.Counter()
        for node in _nodes(self._launch):
            with suppress(psutil.NoSuchProcess, StopIteration):
                program = next(word for word in node.cmdline() if "python" not in Path(word).name)
                used[Path(program).name] += sum(node.cpu_times()[:2])
        return used

    def carry_out(self, run, trace=None, *, from_here=False):
        """With `from_here` the robot is not carried to the run's start. `trace` is a text file."""
        result, scenario = Result(run), run.scenario
        if not from_here:
            self._begin(
                Scenario(f"before {scenario.name}", scenario.start, scenario.seed, scenario.boxes)
            )
            result.localized = self._find_pose()
        self._begin(msgspec.structs.replace(scenario, start=None))
        self._seen, self._trace = result.truths, trace
        for goal in run.goals:
            self._within(goal.after_s)
            self._send(goal)
            self._pursue(result)
            result.ends.append(self._outcome())
            self._within(_SETTLING_S)
            self._give_up()
        self._seen, self._trace = [], None
        return result

    def _come_up(self):
        self._begin(Scenario("coming up", (20, 0, 0)))  # In every map, as Nav2 needs a pose.
        self._soon(lambda: self._state, "navigation_node")
        self._soon(
            lambda: self._network.status("segmentation_node").get("ready") == "True",
            "segmentation_node",
        )
        self._soon(self._is_active.service_is_ready, "Nav2's lifecycle manager")

        def is_active():
            self._within(1.0)
            return self._call(self._is_active, Trigger.Request()).success

        self._soon(is_active, "Nav2 to be active")
        self._soon(self._action.server_is_ready, "navigate_to_pose")

    def _begin(self, scenario):
        out = self._network.publisher("/simulation/scenario", STRING)
        self._soon(lambda: self._truth and out.get_subscription_count(), "simulation_node")
        while self._truth.scenario != scenario.name:
            out.publish(String(data=msgspec.json.encode(scenario).decode()))
            self._within(2.0, lambda: self._truth.scenario == scenario.name)

    def _find_pose(self):
        """Diagnostics from before the robot was carried must not count."""
        self._within(1.5)
        if self._map_path is None:
            return True
        for _ in range(2):
            old = self._network.status("localization_node")
            self._soon(
                lambda old=old: self._network.status("localization_node") is not old, "diagnostics"
            )
        return self._within(_PLACING_S, self._is_localized)

    def _is_localized(self):
        return self._network.status("localization_node").get("localized") == "True"

    def _send(self, goal):
        self._goal_state, (x, y, _) = None, goal.place
        pose = {"header": Header(0).within("map"), "pose": fields.pose(self._in_map(goal.place))}
        messages = {
            "destination": fields.text(goal.landmark),
            "goal_fix": Message(_FIX, STREET_FRAME.to_geo((x, y, 0))._asdict()),
            "goal_pose": Message(_POSE, pose),
        }
        if goal.via in messages:
            self._network.send({f"/{goal.via}": messages[goal.via]})
            return
        sent = self._action.send_goal_async(NavigateToPose.Goal(pose=to_ros(messages["goal_pose"])))
        self._soon(sent.done, "Nav2 to take a goal")
        self._goal_state = sent.result().accepted and sent.result().get_result_async()

    def _in_map(self, place):
        """With no map, goals are in odometry's frame."""
        truth, goal = self._truth, _planar(*place)
        if self._map_path is None:
            return _planar(*truth.odom) @ _planar(truth.x, truth.y, truth.yaw_deg).inverse() @ goal
        with Map(self._map_path) as opened:
            (x, y, _), ahead = into_map(opened, self._kind, goal.apply([(0, 0, 0), (1, 0, 0)]))
        return Pose.planar(x, y, math.atan2(ahead[1] - y, ahead[0] - x))

    def _outcome(self):
        """`delivery/state`, or the like for a goal that went straight to Nav2."""
        if self._goal_state is None:
            return self._state
        if self._goal_state is False:
            return "refused: by Nav2"
        if not self._goal_state.done():
            return "driving: under Nav2"
        answer = self._goal_state.result()
        return (
            f"{_ACTION_ENDS.get(answer.status, 'failed')}: Nav2's code {answer.result.error_code}"
        )

    def _pursue(self, result):
        """Until the goal ends or time is up. A crossing ends on the far side."""

        def is_over():
            return self._outcome().startswith(_ENDS)

        if result.run.kind != "crossing":
            self._within(result.run.limit_s, is_over)
            return
        self._within(result.run.limit_s, lambda: is_over() or self._state.startswith("asking"))
        if not self._state.startswith("asking"):
            return
        self._within(_ASKING_S)
        result.permitted = start = self._truth
        self._call(self._permit, SetBool.Request(data=True))
        over_y = FAR_KERB_Y + WHEELS.max() if start.y < KERB_Y else KERB_Y - WHEELS.max()

        def is_across():
            return (self._truth.y - over_y) * (start.y - over_y) <= 0

        self._within(result.run.limit_s, lambda: is_over() or is_across())
        if is_across():
            straight_s = abs(over_y - start.y) / self._top_speed
            result.crossing_ratio = (self._truth.record.time_s - start.record.time_s) / straight_s
            self._within(10.0, lambda: not self._state.startswith("crossing"))

    def _give_up(self):
        self._network.send({"/destination": fields.text("")})
        self._call(self._cancel, CancelGoal.Request())
        self._goal_state = None
        self._within(5.0, lambda: self._state.startswith("idle") and not any(self._truth.velocity))

    def _call(self, client, request):
        self._soon(client.service_is_ready, client.srv_name)
        answer = client.call_async(request)
        self._soon(answer.done, f"an answer from {client.srv_name}")
        return answer.result()

    def _within(self, simulated_s, condition=lambda: False):
        """Whether the condition came true in that much simulated time."""
        until_s = self.simulated_s + simulated_s
        while not condition() and (now_s := self.simulated_s) < until_s:
            self._soon(lambda now_s=now_s: self.simulated_s > now_s, "simulated time to pass")
        return bool(condition())

    def _soon(self, condition, what):
        """Wait in real time for what a sound stack always does."""
        deadline = time.monotonic() + _REAL_PATIENCE_S
        while self._take_truths() or not condition():
            if not self._launch.alive or time.monotonic() > deadline:
                raise RuntimeError(f"waited in vain for {what}:\n{self._launch.log[-3000:]}")
            time.sleep(0.02)

    def _take_truths(self):
        while self._arriving:
            before = self._truth
            self._truth = truth = msgspec.json.decode(self._arriving.popleft().data, type=Truth)
            if before and before.scenario == truth.scenario:
                self.simulated_s += truth.record.time_s - before.record.time_s
            self._seen.append(truth)
            if self._trace:
                self._trace.write(self._trace_line(truth))

    def _trace_line(self, truth):
        def numbers(*values):
            return " ".join(f"{value:.2f}" for value in values)

        cells = (
            numbers(truth.record.time_s),
            f"at {numbers(truth.x, truth.y)} {truth.yaw_deg:.0f}°",
            f"told {numbers(*truth.commanded)}",
            f"moving {numbers(*truth.velocity)}",
            f"localized {self._is_localized()}",
            f"fault {truth.fault}",
            f"people {', '.join(numbers(*place) for place in truth.people)}",
            self._outcome(),
            self._network.status("navigation_node")["message"],
        )
        return " | ".join(cells) + "\n"

    def _on_truth(self, message):
        self._arriving.append(message)

    def _on_state(self, message):
        self._state = message.data


def _planar(x, y, yaw_deg):
    return Pose.planar(x, y, math.radians(yaw_deg))
