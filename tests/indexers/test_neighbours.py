import numpy as np
import pytest

from indexers import faiss_file, neighbours
from prototypes.geometry import unit_rows
from retrieval import Library


def add(library, folder, vectors, start=0):
    paths = [str(folder / "elsewhere" / f"{start + row}.jpg") for row in range(len(vectors))]
    np.savez(folder / "rows.npz", paths=paths, vectors=vectors)
    library.import_vectors(folder / "rows.npz")


@pytest.fixture
def stocked(tmp_path, tiny, monkeypatch):
    """900 rows in a FAISS file, and 100 that are newer."""
    monkeypatch.setattr(faiss_file, "REBUILD_AFTER", 500)
    monkeypatch.setattr(neighbours, "_FEW", 20)
    vectors = unit_rows(np.random.default_rng(0).normal(size=(1000, 48)))
    with Library(tmp_path / "bibliothèque 图") as library:
        add(library, tmp_path, vectors[:900])
        (file,) = library.path.glob("*.faiss")
        add(library, tmp_path, vectors[900:], 900)
        assert list(library.path.glob("*.faiss")) == [file]
        yield library, vectors, file


def check(library, vectors, among=None):
    random = np.random.default_rng(1)
    allowed = np.arange(len(vectors)) if among is None else np.array(among) - 1
    for count in (1, 10, 5000):
        query = unit_rows(random.normal(size=48))
        found, scores = neighbours.nearest(library._workspace.database, "clip", query, count, among)
        expected = allowed[np.argsort(-vectors[allowed] @ query)[:count]]
        np.testing.assert_allclose(scores, vectors[expected] @ query, atol=1e-6)
        assert set(found - 1) == set(expected)


@pytest.mark.parametrize("among", [None, [3, 950], list(range(1, 1001, 7))])
def test_the_answer_is_numpys(stocked, among):
    library, vectors, _ = stocked
    assert faiss_file.open_index(library._workspace.database, "clip").last_row == 900
    check(library, vectors, among)


@pytest.mark.parametrize("harm", ["delete", "cut", "overwrite"])
def test_a_harmed_file_changes_no_answer_and_is_rebuilt(stocked, harm):
    library, vectors, file = stocked
    if harm == "delete":
        file.unlink()
    else:
        content = file.read_bytes()
        file.write_bytes(content[:999] + bytes(len(content) - 999 if harm == "overwrite" else 0))
    check(library, vectors)
    faiss_file.refresh(library._workspace.database, "clip")
    assert faiss_file.open_index(library._workspace.database, "clip").last_row == 1000
    assert len(list(library.path.glob("*.faiss"))) == 1


def test_rows_removed_since_the_file_was_built_are_left_out(stocked):
    library, vectors, _ = stocked
    library._workspace.database.rows("DELETE FROM pictures WHERE id > 100")
    check(library, vectors[:100])
