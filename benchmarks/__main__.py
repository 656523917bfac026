"""Run the named benchmarks, or all of them, on one thread. Each is a module with a `main()`."""

import importlib
import sys

from benchmarks.common import DATA
from cbir_nav.threads import limit_threads, tune_memory

SECTIONS = {
    "localization": "Localization",
    "localization_speed": "Localization against a tuned peer",
    "staying_found": "Staying found",
    "walk_back": "The walk back",
    "false_poses": "False poses and damaged maps",
    "map_accuracy": "Maps",
    "map_ground": "A robot's map",
    "mapping": "Maps from other sources",
    "wrong_lens": "A wrong lens, or none",
    "landmarks": "Tagging landmarks",
    "anonymization": "Blanking people and vehicles",
    "map_scale": "Large maps",
    "segmentation": "Segmentation",
    "segmentation_walks": "The ground, as a wearer is told it",
    "textures": "The texture segmenter",
    "recognition": "Recognition",
    "shapes": "Shapes",
    "nodes": "Live nodes",
    "small_machine": "A small machine",
    "walk": "A phone on a walk",
    "transcripts": "What a wearer hears",
    "wearer": "A simulated wearer",
    "nav2": "Under Nav2",
    "crossers": "People who cross a robot's way",
    "replay": "Replay",
    "interfaces": "Each feature through each interface",
    "search": "Search",
    "photobook": "Photobook",
    "reading": "Reading inputs",
    "damaged_inputs": "Damaged inputs",
}


def main():
    wanted = sys.argv[1:] or list(SECTIONS)
    if wanted[0] != "soak" and not set(wanted) <= set(SECTIONS):
        sys.exit(f"usage: python -m benchmarks [{'|'.join(SECTIONS)} ...], or soak [--help]")
    if not DATA.is_dir():
        sys.exit(f"the public data sets are not in {DATA}: set CBIR_NAV_DATA")
    limit_threads(1)
    tune_memory()  # As the command and the nodes do. It serves the peers too.
    if wanted[0] == "soak":
        print(f"\n## Soak\n\n`python -m benchmarks {' '.join(wanted)}`\n", flush=True)
        importlib.import_module("benchmarks.soak").main(wanted[1:])
        return
    for name in wanted:
        print(f"\n## {SECTIONS[name]}\n\n`python -m benchmarks {name}`\n", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
