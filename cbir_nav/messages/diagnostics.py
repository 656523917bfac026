"""`Health` as the message of `/diagnostics`."""

from collections.abc import Mapping
from typing import Any

from cbir_nav.health import Health
from cbir_nav.messages.fields import Fields, Header, Message, Topic

TOPIC = Topic("diagnostic_msgs/msg/DiagnosticArray", "Each node's health")


def status(name: str, health: Health, values: Mapping[str, Any]) -> Fields:
    """One node's entry. Its value `faults` names them for programs, as the text does for people."""
    values = {**values, "faults": " ".join(fault.value for fault in health.faults)}
    return {
        "level": int(health.level),
        "name": name,
        "message": health.summary,
        "hardware_id": "cbir_nav",
        "values": [{"key": key, "value": str(value)} for key, value in values.items()],
    }


def diagnostics(statuses: list[Fields], header: Header) -> Message:
    return Message(TOPIC.type, {"header": header.within(""), "status": statuses})
