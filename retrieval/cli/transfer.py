"""The `export` and `import` commands."""

import click

from retrieval import Library
from retrieval.cli.options import with_library, with_style
from retrieval.cli.output import print_summary, printable


@click.command("export")
@click.option(
    "--vectors",
    required=True,
    metavar="F.npz",
    type=click.Path(),
    help="Write the arrays `paths` and `vectors`.",
)
@click.option("--encoder", default="clip", metavar="NAME", help="Whose vectors. Default: clip.")
@click.option(
    "--in",
    "folder",
    multiple=True,
    metavar="FOLDER",
    type=click.Path(),
    help="Only this folder. Repeatable.",
)
@with_library()
@with_style
def export_command(
    library: Library, vectors: str, encoder: str, folder: tuple[str, ...], style: str
) -> None:
    """Write vectors to a file.

    \b
    Example:
      protolens export --vectors pictures.npz
    """
    count = library.export_vectors(vectors, encoder=encoder, folder=folder)
    print_summary({"exported": count}, style, printable(f"Wrote {count:,} vectors to {vectors}."))


@click.command("import")
@click.option(
    "--vectors",
    required=True,
    metavar="F.npz",
    type=click.Path(),
    help="Read the arrays `paths` and `vectors`.",
)
@click.option(
    "--encoder", metavar="NAME", help="Whose vectors. Default: as the file says, or clip."
)
@with_library()
@with_style
def import_command(library: Library, vectors: str, encoder: str | None, style: str) -> None:
    """Read vectors from a file.

    \b
    Example:
      protolens import --vectors pictures.npz
    """
    report = library.import_vectors(vectors, encoder=encoder)
    print_summary(report, style, f"{report.imported:,} imported, {report.unchanged:,} unchanged")
