# Everything that guidance says. To translate it, copy this file, change what stands after the
# colons, keep the {placeholders}, and name the copy in the setting `phrases`.
# No phrase may say that it is safe to cross, or that the way is clear: we cannot know either.

language: en-gb  # The espeak-ng voice.

phrases:
  # Parts
  metres_one: "1 metre"
  metres: "{count} metres"
  feet_one: "1 foot"
  feet: "{count} feet"
  steps_one: "1 step"
  steps: "{count} steps"
  very_close: "very close"
  clock: "{hour} o'clock"
  left: "left"
  right: "right"
  on_left: "on your left"
  on_right: "on your right"
  in_front: "in front of you"
  behind: "behind you"
  compass: "north, north-east, east, south-east, south, south-west, west, north-west"
  with_detail: "{phrase}, {detail}"
  sentences: "{first}. {second}"

  # Hazards and objects
  kerb: "Kerb ahead, {distance}"
  stairs: "Stairs ahead, {distance}"
  stairs_up: "Stairs up ahead, {distance}"
  stairs_down: "Stairs down ahead, {distance}"
  drop: "Drop ahead, {distance}"
  head_height: "Head height, {distance}"
  obstacle: "Obstacle ahead, {distance}"
  off_sidewalk: "Off the sidewalk"
  sidewalk_side: "Off the sidewalk. It is {side}"
  thing: "{name}, {clock}, {distance}"
  approaching: "approaching"
  in_a_row: "one of a row"
  room: "Room {side}"

  # The way
  path: "Path for {distance}"
  ahead: "{name} ahead, {distance}"
  runs: "It runs to {clock}"
  veering: "Leaving the crosswalk. Bear {side}"

  # Landmarks
  named_kind: "{name} {kind}"
  thing_roughly: "{name}, about {distance}"
  beside: "{name} {side}"
  someone_in_doorway: "someone is in the doorway"
  something_in_doorway: "something is in the doorway"
  someone_in_way: "someone is in the way"
  something_in_way: "something is in the way"

  # Signals
  signal_stop: "Signal shows stop"
  signal_changed: "Signal just changed to walk"
  signal_already: "Signal already showing walk"
  signal_unclear: "Signal no longer readable"

  # Routes
  route: "To {name}, {distance}. The path is at {clock}"
  route_rough: "To {name}, {distance}. The path is only roughly known"
  no_route: "No walked path. In a straight line, {where}"
  last_stretch: "The path ends. {where}"
  turn_soon: "Turn {side} in {distance}"
  turn_now: "Turn {side} now"
  turn_roughly: "The path turns {side} in about {distance}"
  drifting: "Off the path. Bear {side}"
  wrong_way: "Wrong way. The path is at {clock}"
  arrived: "Arrived. {where}"
  arrived_roughly: "{name} is somewhere within {distance}"
  route_waits: "Going to {name} once the position is known"
  route_cancelled: "Route cancelled"
  unknown_place: "No place called {name}"
  no_map: "No map yet to find {name} in"
  which_place: "Which one: {names}"
  gps_lost: "GPS lost. No direction"
  beacon: "Roughly, by GPS, in a straight line: {name}, {direction}, {distance}"
  start: "Start"
  no_way_back: "The way back is not known"

  # Controls
  nearest_first: "Nearest first"
  no_places: "No named places"
  nothing_chosen: "List the places first"
  saving: "Saving"
  place_saved: "Saved as {name}"
  place_not_saved: "Could not save the place"
  place_needs_pose: "Cannot save a place: position not known"
  menu_what_is_ahead: "What is ahead"
  menu_where_am_i: "Where am I"
  menu_repeat: "Repeat"
  menu_read_that: "Read this"
  menu_list_places: "Places"
  menu_take_me_back: "Take me back"
  menu_stop: "Stop the route"
  menu_add_place: "Add a place here"
  menu_more_talk: "More talk"
  menu_less_talk: "Less talk"
  link_lost: "Link lost. No warnings"

  # Answers
  facing: "Facing {heading}"
  no_landmark: "No named place nearby"
  position_unknown: "Position not known"
  nothing_ahead: "Nothing seen ahead"
  text: "It reads: {text}"
  reading: "Reading"
  no_text: "No text seen"
  cannot_read: "Cannot read now"
  nothing_to_repeat: "Nothing to repeat"
  muted: "Muted, except for warnings"
  unmuted: "Sound on"
  verbosity_brief: "Brief"
  verbosity_normal: "Normal detail"
  verbosity_full: "Full detail"

  # The system itself
  starting: "Starting. No warnings yet"
  ready: "Ready"
  camera_lost: "Camera lost. No warnings"
  late: "Pictures come too late. No warnings"
  uncalibrated: "Camera not calibrated. No warnings"
  no_height: "Camera height not set. No warnings"
  tilt_unknown: "Unsure of the camera's tilt"
  way_hidden: "Cannot see the way ahead"
  ground_lost: "No kerb or obstacle warnings"
  sight_lost: "Cannot see the ground"
  objects_lost: "No people or signal warnings"
  pose_lost: "Position lost"
  ground_back: "Obstacle warnings on"
  sight_back: "Ground in sight"
  objects_back: "People warnings on"
  pose_back: "Position found"

# Kinds of landmark and labels of objects. One that is not here is spoken as it is spelt.
names:
  entrance: entrance
  crossing_button: crossing button
  signal: signal
  stairs: stairs
  kerb: kerb
  road: road
  terrain: unpaved ground
  crosswalk: crosswalk
  door: door
  nearest_door: nearest door
  obstacle: obstacle
  people: people
  person: person
  bicycle: bicycle
  car: car
  motorcycle: motorbike
  bus: bus
  train: train
  truck: truck
  dog: dog
  bench: bench
  chair: chair
  dining_table: table
  potted_plant: planter
  fire_hydrant: hydrant
  parking_meter: parking meter
  suitcase: suitcase
  traffic_light: traffic light
  stop_sign: stop sign
  crossing_sign: crossing sign
  speed_limit_sign: speed limit sign
