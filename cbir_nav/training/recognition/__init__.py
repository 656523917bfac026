"""Makes the files that recognition ships: `python -m cbir_nav.training.recognition DATA`."""
