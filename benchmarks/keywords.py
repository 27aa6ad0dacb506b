"""`tag` and `search --relevant` against people's keywords.

python -m benchmarks.keywords DATA [--library FOLDER] [--half odd|even|all]
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.datasets import arguments_and_library, half_of, table
from benchmarks.measure import header, row
from retrieval import Library


def linked(paths: list[Path], folder: Path) -> Path:
    folder.mkdir()
    for path in paths:
        (folder / f"{path.parent.name}-{path.name}").symlink_to(path)
    return folder


def tags(
    library: Library,
    folder: Path,
    truth: dict[str, set[str]],
    names: list[str],
    others: dict[Path, set[str]],
) -> None:
    header("Tags on coco", "mAP", "Micro-F1")
    examples = {name: [path for path, own in others.items() if name in own] for name in names}
    for title, options in (
        ("Whole picture", {"method": "whole"}),
        ("Regions", {}),
        (f"Regions, {len(others)} examples", {"examples": examples}),
    ):
        results = library.tag(folder, names, label_set=f"{folder}: {title}", **options)
        wanted = np.array([[name in truth[r.path.name] for name in names] for r in results])
        scores = np.array([list(result.scores.values()) for result in results])
        present = wanted.any(axis=0)
        precision = average_precision_score(wanted[:, present], scores[:, present])
        row(
            title,
            f"{100 * precision:.1f}",
            f"{f1_score(wanted, scores >= 0.5, average='micro'):.3f}",
        )


def relevance(
    library: Library, title: str, folder: Path, truth: dict[str, set[str]], absent: list[str]
) -> None:
    library.index(folder)

    def found(name: str) -> set[str]:
        hits = library.search(name, folder=folder, relevant=True, scan=False)
        return {hit.path.name for hit in hits}

    scores = []
    for name in sorted(set().union(*truth.values())):
        hits, wanted = found(name), {file for file, own in truth.items() if name in own}
        scores.append(2 * len(hits & wanted) / (len(hits) + len(wanted)))
    row(
        title,
        f"{np.mean(scores):.3f}",
        f"{100 * np.mean([not found(name) for name in absent]):.0f}%",
    )


def main() -> None:
    with (
        arguments_and_library(__doc__) as (arguments, library),
        tempfile.TemporaryDirectory() as work,
    ):
        data = arguments.data
        names = (data / "coco/classes.txt").read_text("utf-8").splitlines()
        tagged = {
            data / "coco/images" / f: set(t.split("|")) - {""}
            for f, t in table(data / "coco/tags.csv")
        }
        photos = half_of(sorted(tagged), arguments.half)
        flowers = half_of(sorted((data / "flowers").glob("*/*")), arguments.half)
        coco_truth = {f"images-{path.name}": tagged[path] for path in photos}
        kinds = {f"{p.parent.name}-{p.name}": {p.parent.name.replace("_", " ")} for p in flowers}
        coco = linked(photos, Path(work, "coco"))
        tags(library, coco, coco_truth, names, {p: t for p, t in tagged.items() if p not in photos})
        header("`--relevant` on", "Mean F1", "Names from the other set that return nothing")
        relevance(library, "coco", coco, coco_truth, sorted(set().union(*kinds.values())))
        relevance(library, "flowers", linked(flowers, Path(work, "flowers")), kinds, names)


if __name__ == "__main__":
    main()
