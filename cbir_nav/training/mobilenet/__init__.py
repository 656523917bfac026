"""What the segmenter and the detector of movers share: their backbone, and how it is trained."""
