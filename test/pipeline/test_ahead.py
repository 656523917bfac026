"""Work that is done ahead of a frame's turn changes no result."""

import threading
from dataclasses import replace

import pytest

from cbir_nav import CbirNavError, Fault, Pipeline, Recognizer, SceneSegmenter
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.simulation.street import Person, Street, film, make_walk
from cbir_nav.sources.ahead import ahead


@pytest.fixture(scope="module")
def approach():
    return list(film(Street(things=[Person(6, 0.3)]), make_walk(0, 1.2, step_m=0.1, seed=2)))


@pytest.mark.parametrize("rate_hz", [10, 30])
def test_a_recording_gives_the_objects_that_its_frames_give_one_by_one(approach, rate_hz):
    frames = [replace(frame, stamp=k / rate_hz) for k, frame in enumerate(approach)]

    def seen(moments):
        return [[(o.id, o.box) for o in m.recognition.objects] for m in moments if m.recognition]

    settings = RecognitionSettings(detr=False, signs=False)
    with (
        Pipeline(recognizer=Recognizer(settings)) as one,
        Pipeline(recognizer=Recognizer(settings)) as other,
    ):
        stepped = seen(map(one.step, frames))
        assert any(stepped)
        assert seen(other.run(frames)) == stepped


def test_a_model_that_refuses_a_frame_ahead_of_its_turn_is_that_frames_fault(second_frames):
    class RefusesTheSecond:
        classes, calls = ("sidewalk",), 0

        def probabilities(self, bgr):
            self.calls += 1
            return bgr[..., :1] / 255 + (self.calls == 2) * 5

    with Pipeline(segmenter=SceneSegmenter(model=RefusesTheSecond())) as pipeline:
        failed = [Fault.FAILED in m.health.faults for m in pipeline.run(second_frames[:4])]
    assert failed == [False, True, False, False]


def test_an_error_comes_after_the_items_before_it():
    def items():
        yield from "ab"
        raise CbirNavError("cut off")

    stream = ahead(items(), 5)
    assert [next(stream), next(stream)] == ["a", "b"]
    with pytest.raises(CbirNavError, match="cut off"):
        next(stream)


def test_a_stream_that_is_left_is_closed_by_the_thread_that_read_it():
    threads = []

    def items():
        try:
            threads.append(threading.get_ident())
            yield from range(100)
        finally:
            threads.append(threading.get_ident())

    stream = ahead(items(), 2)
    next(stream)
    stream.close()
    assert threads[0] == threads[1] != threading.get_ident()
