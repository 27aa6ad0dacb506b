import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from retrieval import InputError, Library, LibraryError
from tests.making import blobs, fill, save


def counts(report):
    return report.embedded, report.unchanged, report.missing, len(report.skipped)


def everything(library, **filters):
    return {hit.path for hit in library.search(like=blobs(0), k=10_000, **filters)}


def test_only_what_is_new_is_embedded(ledger, tiny, tmp_path):
    folder = tmp_path / "a"
    fill(folder, 7)
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}
    assert counts(ledger.index(folder)) == (7, 0, 0, 0)
    assert counts(ledger.index(folder, folder / ".")) == (0, 7, 0, 0)
    assert before == {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}
    save(folder / "deep/er/new.JPG", 100)
    shutil.copy(folder / "001.png", folder / "copy.png")
    (folder / "002.png").unlink()
    assert counts(ledger.index(folder)) == (1, 7, 1, 0)
    assert tiny.encoded == 8
    status = ledger.status()
    assert (status.files, status.pictures, status.missing) == (8, 7, 1)


def test_bad_files_are_named_and_their_neighbours_keep_their_own_vectors(ledger, tmp_path):
    good = fill(tmp_path / "a", 9)
    whole = save(tmp_path / "whole.jpg", 50, quality=100).read_bytes()
    (tmp_path / "a/001b.jpg").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "a/001c.jpg").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "a/004b.jpg").touch()
    (tmp_path / "a/005b.png").write_text("words")
    os.mkfifo(tmp_path / "a/pipe.jpg")
    for _ in range(2):
        reasons = {one.path.name: one.reason for one in ledger.index(tmp_path / "a").skipped}
        assert list(reasons) == ["001b.jpg", "001c.jpg", "004b.jpg", "005b.png"]
        assert "incomplete" in reasons["001c.jpg"]
        assert "empty" in reasons["004b.jpg"]
    for path in good:
        (hit,) = ledger.search(like=Image.open(path), k=1)
        assert (hit.path, hit.score) == (path, pytest.approx(1))
    (tmp_path / "a/001b.jpg").write_bytes(whole)
    assert counts(ledger.index(tmp_path / "a")) == (1, 9, 0, 3)


def test_hidden_and_system_files_are_ignored_unless_named(ledger, tmp_path):
    folder = tmp_path / "a"
    kept = save(folder / "IMG.JPG", 0)
    for seed, name in enumerate(["._IMG.JPG", "@eaDir/IMG.JPG/t.jpg", ".hidden/b.png"], 1):
        hidden = save(folder / name, seed)
    assert counts(ledger.index(folder)) == (1, 0, 0, 0)
    ledger.index(hidden.parent)
    ledger.index(folder)
    assert everything(ledger) == {kept, hidden}


def test_an_unreadable_folder_is_reported_and_the_scan_goes_on(ledger, tmp_path, monkeypatch):
    save(tmp_path / "a/locked/1.png", 1)
    save(tmp_path / "a/open/2.png", 2)
    scandir = os.scandir

    # Permissions do not stop root, who may be running the tests.
    def guarded(path):
        if b"locked" in os.fsencode(path):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    report = ledger.index(tmp_path / "a")
    assert report.embedded == 1
    assert report.skipped[0].path == tmp_path / "a/locked"
    assert "Permission denied" in report.skipped[0].reason


def test_links_end_and_are_explained(ledger, tmp_path):
    folder = tmp_path / "a"
    inside, outside = save(folder / "z/1.png", 1), save(tmp_path / "outside/2.png", 2)
    for name, target in [("up", tmp_path), ("self", folder), ("dead.jpg", "nowhere"), ("b", "z")]:
        (folder / name).symlink_to(target)
    (folder / "loop").symlink_to("loop")
    (folder / "out").symlink_to(outside.parent)
    report = ledger.index(folder)
    assert {one.path.name for one in report.skipped} == {"up", "self", "dead.jpg", "b", "loop"}
    assert everything(ledger) == {inside, folder / "out/2.png"}
    assert everything(ledger, folder=folder / "out", scan=False) == {folder / "out/2.png"}


def test_odd_names_are_intact_and_folder_filters_are_literal(ledger, tmp_path):
    names = ["é 图", "50%", "5_%", "a'; DROP TABLE files;--", "<b>*[x]", os.fsdecode(b"\xff\xfe")]
    paths = [save(tmp_path / "a" / name / f"{name}.png", n) for n, name in enumerate(names)]
    ledger.index(tmp_path / "a")
    for path in paths:
        assert everything(ledger, folder=path.parent, scan=False) == {path}


@pytest.mark.parametrize("mounted_empty", [False, True])
def test_an_unplugged_drive_loses_nothing(ledger, tiny, tmp_path, mounted_empty):
    drive = tmp_path / "drive"
    paths = fill(drive / "photos", 4)
    ledger.index(drive)
    drive.rename(tmp_path / "away")
    if mounted_empty:
        drive.mkdir()
    assert counts(ledger.index(drive)) == (0, 0, 4, 0 if mounted_empty else 1)
    assert everything(ledger) == set()
    report = ledger.prune(yes=True)
    assert (report.pictures, report.paths, report.spared_offline) == (0, (), 4)
    (tmp_path / "away").replace(drive)
    assert counts(ledger.index(drive)) == (0, 4, 0, 0)
    assert everything(ledger) == set(paths)


def test_a_renamed_folder_keeps_its_vectors_and_drops_its_old_paths(ledger, tmp_path):
    fill(tmp_path / "old", 5)
    ledger.index(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    assert counts(ledger.index(tmp_path / "new")) == (0, 5, 0, 0)
    hits = ledger.search(like=blobs(0))
    assert {(hit.path.parent.name, hit.copies) for hit in hits} == {("new", ())}
    assert len(ledger.prune(yes=True).paths) == 5
    assert ledger.status().folders == (tmp_path / "new",)
    assert ledger.status().vectors == {"clip": 5}


def test_frames_that_differ_only_in_the_middle_are_two_pictures(ledger, tmp_path):
    (tmp_path / "a").mkdir()
    frame = np.zeros((1200, 1200, 3), np.uint8)
    Image.fromarray(frame).save(tmp_path / "a/1.bmp")
    frame[600, 600] = 1
    Image.fromarray(frame).save(tmp_path / "a/2.bmp")
    assert ledger.index(tmp_path / "a").embedded == 2


def test_an_overwrite_that_keeps_size_and_time_is_noticed(ledger, tmp_path):
    path = save(tmp_path / "a/1.bmp", 1)
    before = path.stat()
    ledger.index(path.parent)
    save(path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ledger.index(path.parent).embedded == 1
    assert ledger.search(like=blobs(2))[0].score == pytest.approx(1)


def test_prune_previews_then_forgets(ledger, tmp_path):
    paths = fill(tmp_path / "a", 3) + fill(tmp_path / "a/sub", 2, 3)
    ledger.index(tmp_path / "a")
    paths[0].unlink()
    shutil.rmtree(tmp_path / "a/sub")
    paths[1].rename(tmp_path / "aside.png")
    ledger.index(tmp_path / "a")
    (tmp_path / "aside.png").rename(paths[1])
    preview = ledger.prune()
    assert set(preview.paths) == {paths[0], *paths[3:]}
    assert ledger.status().vectors == {"clip": 5}
    assert ledger.prune(yes=True).pictures == preview.pictures == 3
    assert counts(ledger.index(tmp_path / "a")) == (0, 2, 0, 0)
    shutil.rmtree(tmp_path / "a")
    ledger.index(tmp_path / "a")
    assert ledger.prune(yes=True, include_offline=True).pictures == 2


@pytest.mark.parametrize("seed", range(8))
def test_after_any_changes_the_library_shows_the_folder(ledger, tmp_path, seed):
    random, folder = np.random.default_rng(seed), tmp_path / "a"
    places = [folder / f"{a}/{b}.bmp" for a in "xyz" for b in range(3)]
    folder.mkdir()
    seeds = {}
    for _ in range(40):
        place, other = (places[n] for n in random.choice(len(places), 2, replace=False))
        step = random.integers(5)
        if step < 2:
            seeds[place] = random.integers(6)
            save(place, seeds[place])
        elif step == 2 and place in seeds:
            other.parent.mkdir(exist_ok=True)
            seeds[place.replace(other)] = seeds.pop(place)
        elif step == 3 and place in seeds:
            place.unlink()
            del seeds[place]
        else:
            ledger.prune(yes=True)
        if random.random() < 0.6:
            hits = ledger.search(like=blobs(0), folder=folder, k=99)
            groups = {frozenset([hit.path, *hit.copies]) for hit in hits}
            assert groups == {frozenset(p for p in seeds if seeds[p] == s) for s in seeds.values()}


def test_wrong_arguments_are_named(ledger, tmp_path):
    with pytest.raises(InputError, match="typo does not exist"):
        ledger.index(tmp_path / "typo")
    with pytest.raises(InputError, match="is a file"):
        ledger.index(save(tmp_path / "a.png", 0))
    with pytest.raises(InputError, match="'dino'"):
        ledger.index(tmp_path, encoder="dino")


def test_foreign_and_newer_libraries_are_refused_untouched(tmp_path):
    Library(tmp_path).close()
    catalog = Path(tmp_path, "catalog.sqlite")
    connection = sqlite3.connect(catalog)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    for content, message in ((catalog.read_bytes(), "Upgrade"), (b"words" * 999, "not a library")):
        catalog.write_bytes(content)
        with pytest.raises(LibraryError, match=message):
            Library(tmp_path)
        assert catalog.read_bytes() == content
