import msgspec

from cbir_nav.messages import fields
from cbir_nav.messages.fields import STRING, Message
from cbir_nav.messages.reports import Report, packed
from cbir_nav.simulation.pacing import LEAD_NS
from cbir_nav.simulation.simulator import TOPICS, Truth

FORWARD = {"cmd_vel": Message("geometry_msgs/msg/Twist", {"linear": {"x": 0.5}})}


def test_it_drives_on_command_survives_bad_input_and_waits_for_reports(network):
    heard = {name: network.record(name, topic.type) for name, topic in TOPICS.items()}
    process = network.start("simulation_node", camera_width=160)
    network.wait_for(lambda: all(heard.values()), "every topic")

    def sending(messages, condition):
        network.wait_for(lambda: network.send(messages) or condition(), f"an answer to {messages}")

    def truth():
        return msgspec.json.decode(heard["simulation/truth"][-1].data, type=Truth)

    def status():
        return network.status("simulation_node")["message"]

    sending({"simulation/fault": fields.text("foggy")}, lambda: "foggy" in status())
    scenario = Message(STRING, {"data": '{"name": "test", "start": [20, 0, 90]}'})
    sending({"simulation/scenario": scenario}, lambda: truth().scenario == "test")
    sending(FORWARD, lambda: truth().y > 0.1 and heard["odom"][-1].twist.twist.linear.x > 0.4)

    stamp_ns = fields.read_time(heard["image"][-1].header.stamp)
    report = {"localization/report": packed(Report("localization", stamp_ns))}
    network.send(report)
    sending(report, lambda: "going on without localization" in status())
    assert fields.read_time(heard["/clock"][-1].clock) > stamp_ns + LEAD_NS
    process.interrupt()
