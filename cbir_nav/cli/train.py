"""`cbir-nav train`: segmentation models from labelled folders."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import new_app
from cbir_nav.errors import import_extra
from cbir_nav.outputs import check_output

app = new_app()

Folders = Annotated[
    list[Path],
    typer.Argument(
        metavar="FOLDER...", help="Folders with images/, and points.csv or labels/ and classes.txt."
    ),
]
Out = Annotated[Path, typer.Option(help="The model file to write.")]


@app.command()
def segmenter(folders: Folders, out: Out) -> None:
    """Teach colours and textures from a few labelled or scribbled pictures, in seconds."""
    from cbir_nav.segmentation.labelled import plain_examples
    from cbir_nav.segmentation.points import open_labelled
    from cbir_nav.segmentation.texture_model import KIND, train_texture_model
    from cbir_nav.store.arrays import model_kind

    check_output(out, model_kind(KIND))
    examples, classes = plain_examples([open_labelled(path, training=True) for path in folders])
    train_texture_model(examples, classes).save(out)


@app.command()
def network(
    folders: Folders,
    out: Out,
    steps: Annotated[int, typer.Option(min=1, help="Steps in all, with any resumed.")] = 4000,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="End after this long, in fewer steps if need be.")
    ] = None,
    share: Annotated[
        list[float] | None, typer.Option(help="How often each folder is drawn from: one a folder.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="A network to go on from: its file, or 'built-in'.")
    ] = None,
) -> None:
    """Train a network like the built-in one. It resumes from OUT.checkpoint, if that exists."""
    import_extra("torch", "train")
    from cbir_nav.segmentation.network import BUILT_IN
    from cbir_nav.segmentation.points import open_labelled
    from cbir_nav.training.segmentation.examples import Examples
    from cbir_nav.training.segmentation.export import NETWORK, export
    from cbir_nav.training.segmentation.fit import fit
    from cbir_nav.training.segmentation.start import Start

    check_output(out, NETWORK)
    first = Start(BUILT_IN if start == "built-in" else Path(start)) if start else None
    labelled = [open_labelled(path, training=True) for path in folders]
    examples = Examples(labelled, share or (), first.classes if first else ())
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    export(fit(examples, steps, checkpoint, minutes, first), examples.classes, out)


@app.command()
def prepare(
    data: Annotated[Path, typer.Argument(help="The folder of public data sets.")],
    out: Annotated[Path, typer.Option(help="Where to write the labelled folders.")],
    points: Annotated[
        list[Path] | None,
        typer.Option(
            help="A folder with points.csv, for a teacher to learn from and label. Repeatable."
        ),
    ] = None,
    student: Annotated[
        Path | None, typer.Option(help="Sharpens the teacher's labels; else the built-in network.")
    ] = None,
    cityscapes: Annotated[
        Path | None, typer.Option(help="Cityscapes' train split, as pix2pix keeps it.")
    ] = None,
) -> None:
    """Write the labelled folders that the built-in network is trained on."""
    from cbir_nav.training.segmentation.cityscapes import cityscapes_examples
    from cbir_nav.training.segmentation.public_sets import labelled_sets, write_examples

    if cityscapes:
        write_examples(cityscapes_examples(cityscapes), out)
    if not points and student is None:
        write_examples(labelled_sets(data), out)
        return
    import_extra("torch", "train")
    from cbir_nav.segmentation.network import BUILT_IN
    from cbir_nav.segmentation.points import PointFolder
    from cbir_nav.training.segmentation.street_examples import rendered_examples
    from cbir_nav.training.segmentation.teacher import taught_sets

    labelled = [PointFolder(path, training=True) for path in points or [data / "on-foot"]]
    write_examples(taught_sets(data, labelled, student or BUILT_IN, out / "features"), out)
    write_examples(rendered_examples(), out)
