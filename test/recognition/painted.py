"""Signals and signs painted on a picture, by other code than that which drew the training set."""

import cv2
import numpy as np

GREEN, WHITE, RED, ORANGE = (150, 245, 40), (240, 240, 235), (50, 45, 245), (30, 125, 250)

_SYMBOLS = {
    "walking": [
        [(54, 32), (48, 56), (62, 70), (70, 88)],
        [(48, 56), (41, 73), (28, 87)],
        [(30, 52), (39, 38), (54, 31), (63, 45), (75, 49)],
        [(56, 15), (56, 17)],
    ],
    "standing": [
        [(43, 88), (45, 32), (55, 32), (57, 88)],
        [(33, 58), (38, 32), (62, 32), (67, 58)],
        [(50, 14), (50, 50)],
    ],
    "arrow": [[(85, 50), (18, 50)], [(45, 22), (17, 50), (45, 78)]],
    "arrow up": [[(50, 85), (50, 18)], [(22, 45), (50, 17), (78, 45)]],
    "countdown": [
        [(25, 18), (25, 82)],
        [(50, 18), (78, 18), (78, 50), (50, 50), (50, 82), (78, 82)],
    ],
}


def lamp(symbol=None, colour=GREEN, ground=(22, 24, 22)):
    cell = np.full((100, 100, 3), (48, 48, 50), np.uint8)
    cv2.circle(cell, (50, 50), 46, ground, cv2.FILLED)
    if symbol == "disc":
        cv2.circle(cell, (50, 50), 40, colour, cv2.FILLED)
    elif symbol:
        cv2.polylines(cell, [np.int32(line) for line in _SYMBOLS[symbol]], False, colour, 10)
    return cell


def head(*lamps):
    return np.vstack(lamps)


WALK = head(lamp(), lamp("walking"))
STOP = head(lamp("standing", RED), lamp())
DARK = head(lamp(), lamp())


def green_plate():
    plate = np.full((100, 100, 3), (80, 150, 10), np.uint8)
    return cv2.polylines(plate, [np.int32(line) for line in _SYMBOLS["walking"]], False, WHITE, 9)


def stop_sign(background):
    plate = np.full((100, 100, 3), background, np.uint8)
    outline = cv2.ellipse2Poly((50, 50), (52, 52), 22, 0, 360, 45)
    cv2.polylines(cv2.fillPoly(plate, [outline], (35, 30, 190)), [outline], True, WHITE, 3)
    (width, height), _ = cv2.getTextSize("STOP", cv2.FONT_HERSHEY_SIMPLEX, 1.1, 3)
    at = 50 - width // 2, 50 + height // 2
    return cv2.putText(plate, "STOP", at, cv2.FONT_HERSHEY_SIMPLEX, 1.1, WHITE, 3)


def pasted(image, thing, centre=(430, 150), height=60):
    """A copy of the picture with the thing on it, and the thing's box."""
    width = round(height * thing.shape[1] / thing.shape[0])
    x, y, image = round(centre[0] - width / 2), round(centre[1] - height / 2), image.copy()
    image[y : y + height, x : x + width] = cv2.resize(
        thing, (width, height), None, 0, 0, cv2.INTER_AREA
    )
    return image, (x, y, x + width, y + height)
