"""`Advice` as messages."""

from cbir_nav.guidance.notice import Advice
from cbir_nav.messages import fields
from cbir_nav.messages.fields import STRING, Header, Message, Messages, Topic

BODY_FRAME = "wearer"
"""x is the wearer's direction of travel and y their left. It is not in TF."""

_VECTOR = "geometry_msgs/msg/Vector3Stamped"

TOPICS = {
    "guidance/speech": Topic(STRING, "Each phrase, as it begins"),
    "guidance/cue": Topic(
        _VECTOR, "The way to go: a unit vector, x ahead and y to the left, or zero if there is none"
    ),
}


def advice_messages(advice: Advice, header: Header) -> Messages:
    """The cue goes out even when it is zero, so that a haptic belt knows to stop."""
    way = (0, 0, 0) if advice.cue is None else (*advice.cue, 0)
    cue = Message(_VECTOR, {"header": header.within(BODY_FRAME), "vector": fields.xyz(way)})
    if advice.utterance is None:
        return {"guidance/cue": cue}
    return {"guidance/speech": fields.text(advice.utterance.text), "guidance/cue": cue}
