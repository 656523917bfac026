"""Pictures, video, bags and GPS logs as one stream of frames."""
