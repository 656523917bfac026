"""Makes the files that recognition ships: `python -m cbir_nav.recognition.training DATA`."""
