"""The camera's own motion and tilt, measured from its pictures, for every stage that needs them."""
