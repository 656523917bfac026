"""The street's cross-section, its place on the Earth and the names of its true labels."""

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame

STREET_FRAME = LocalFrame(GeoPoint(47.0, 8.0, 450.0))

LOT_M = 16.0
"""The street is made a lot at a time, without end; one sheet of texture covers a lot's side."""
TEXELS_PER_M = 64
SHEET_TEXELS = int(LOT_M * TEXELS_PER_M)

GROUND_Y = (-3.5, 12.5)
WALL_Y = -2.0
KERB_Y = 2.0
FAR_KERB_Y = 8.5
FAR_WALL_Y = 11.0
"""Buildings stand on the two wall lines, or are set back from them."""
KERB_HEIGHT_M = 0.12
CROSSWALK_X = (26.0, 30.0)
CROSSWALK_EVERY_LOTS = 6
RAMP_M = 1.5
"""How far a kerb ramp runs into the sidewalk, and its flares along the kerb: 1 in 12.5."""

CLASSES = (
    "sky",
    "building",
    "door",
    "sidewalk",
    "kerb",
    "road",
    "crosswalk",
    "pole",
    "box",
    "stairs",
    "person",
)
LABEL = {name: index for index, name in enumerate(CLASSES)}
FROM_SHEET = -1
"""As a face's label: each texel carries its own."""
CLEAR = 255
"""As a texel's label: rays pass through."""
TILE = 16
"""Pictures are rendered in squares of this many pixels a side."""
