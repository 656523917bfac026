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
    typer.Argument(metavar="FOLDER...", help="Folders with images/, labels/ and classes.txt."),
]
Out = Annotated[Path, typer.Option(help="The model file to write.")]


@app.command()
def segmenter(folders: Folders, out: Out) -> None:
    """Teach colours and textures from a few labelled or scribbled pictures, in seconds."""
    from cbir_nav.segmentation.labelled import LabelledFolder, plain_examples
    from cbir_nav.segmentation.texture_model import KIND, train_texture_model
    from cbir_nav.store.arrays import model_kind

    check_output(out, model_kind(KIND))
    examples, classes = plain_examples([LabelledFolder(folder) for folder in folders])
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
) -> None:
    """Train a network like the built-in one. It resumes from OUT.checkpoint, if that exists."""
    import_extra("torch", "train")
    from cbir_nav.segmentation.labelled import LabelledFolder
    from cbir_nav.training.segmentation.examples import Examples
    from cbir_nav.training.segmentation.export import NETWORK, export
    from cbir_nav.training.segmentation.fit import fit

    check_output(out, NETWORK)
    examples = Examples([LabelledFolder(folder) for folder in folders], share or ())
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    export(fit(examples, steps, checkpoint, minutes), examples.classes, out)


@app.command()
def prepare(
    data: Annotated[Path, typer.Argument(help="The folder of public data sets.")],
    out: Annotated[Path, typer.Option(help="Where to write the labelled folders.")],
    student: Annotated[
        Path | None, typer.Option(help="A first network: with it, teachers fill the labels' gaps.")
    ] = None,
) -> None:
    """Write the labelled folders that the built-in network is trained on."""
    from cbir_nav.training.segmentation.public_sets import labelled_sets, write_examples

    if student is None:
        write_examples(labelled_sets(data), out)
        return
    import_extra("torch", "train")
    from cbir_nav.training.segmentation.street_examples import rendered_examples
    from cbir_nav.training.segmentation.teacher import taught_sets

    write_examples(rendered_examples(), out)
    write_examples(taught_sets(data, student), out)
