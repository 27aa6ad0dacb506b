import numpy as np
import pytest

from retrieval import InputError, Library, ModelError
from tests.making import blobs, fill, save


def test_a_round_trip_keeps_results_and_embeds_nothing_again(library, photos, tmp_path):
    save(photos / "dated.jpg", 1, taken="2001:02:03 04:05:06")
    expected = library.search("a cat", folder=photos, k=20)
    assert library.export_vectors(tmp_path / "a.npz") == 15
    with Library(tmp_path / "other") as other:
        assert other.import_vectors(tmp_path / "a.npz").imported == 15
        assert other.import_vectors(tmp_path / "a.npz").unchanged == 15
        hits = other.search("a cat", k=20)
        assert [hit.path for hit in hits] == [hit.path for hit in expected]
        assert [hit.score for hit in hits] == pytest.approx(
            [hit.score for hit in expected], abs=1e-6
        )
        assert [hit.path.name for hit in other.search(before=2002)] == ["dated.jpg"]
        assert other.index(photos).embedded == 0
    with Library(tmp_path / "third", model="datacomp") as third, pytest.raises(ModelError):
        third.import_vectors(tmp_path / "a.npz")


def test_imported_rows_without_files_survive_scans_and_prunes(ledger, tmp_path):
    fill(tmp_path / "a", 1)
    vectors = 3 * ledger.encode_images([blobs(0), blobs(7)]).astype(np.float16)
    np.savez(tmp_path / "a.npz", paths=["a/000.png", "a/far.jpg"], vectors=vectors)
    ledger.import_vectors(tmp_path / "a.npz")
    assert ledger.index(tmp_path / "a").embedded == 0
    ledger.prune(yes=True, include_offline=True)
    (hit,) = ledger.search(like=blobs(7), k=1)
    assert (hit.path, hit.score) == (tmp_path / "a/far.jpg", pytest.approx(1, abs=1e-3))


def test_a_file_that_changed_after_the_export_does_not_get_the_old_vector(ledger, tmp_path):
    (path,) = fill(tmp_path / "a", 1)
    ledger.index(path.parent)
    ledger.export_vectors(tmp_path / "a.npz")
    save(path, 5)
    with Library(tmp_path / "other") as other:
        other.import_vectors(tmp_path / "a.npz")
        assert other.search(like=blobs(5), folder=path.parent)[0].score == pytest.approx(1)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"paths": ["a"]}, "`vectors`"),
        ({"paths": ["a"], "vectors": np.ones((2, 48))}, "1 paths"),
        ({"paths": ["a"], "vectors": np.ones((1, 5))}, "5 numbers"),
        ({"paths": ["a", "b"], "vectors": [[1] * 48, [np.nan] * 48]}, "Row 1"),
        ({"paths": np.array(["a"], object), "vectors": np.ones((1, 48))}, "plain arrays"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_stored(ledger, tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        ledger.import_vectors(tmp_path / "a.npz")
    assert ledger.status().files == 0
