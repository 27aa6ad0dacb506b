"""Generated inputs, and running the command."""

import json
import os
import subprocess
import sys

import numpy as np
import tifffile
from PIL import ExifTags, Image
from skimage import data

COMMAND = [sys.executable, "-m", "retrieval"]


def protolens(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | (env or {}),
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def json_rows(*arguments, **options):
    return [
        json.loads(line) for line in protolens(*arguments, "--json", **options).stdout.splitlines()
    ]


def cat():
    return Image.fromarray(data.chelsea())


def blobs(seed, size=(48, 32)):
    """A smooth picture that differs with the seed."""
    cells = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)


def save(path, seed, taken=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if taken:
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
        options["exif"] = exif.tobytes()
    blobs(seed).save(path, **options)
    return path


def fill(folder, count, start=0):
    return [save(folder / f"{seed:03}.png", seed) for seed in range(start, start + count)]


def save_dng(path, image, orientation=1):
    """A camera RAW whose first page is a tiny black thumbnail, which is all that Pillow sees."""
    linear = (np.asarray(image) / 255) ** 2.2 * 4095
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    to_camera = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    camera = [
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50721, "2i", 9, [part for value in to_camera for part in (value, 10000)]),
        (50728, "2I", 3, (1, 1, 1, 1, 1, 1)),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
    with tifffile.TiffWriter(path) as tiff:
        thumbnail = np.zeros((12, 16, 3), np.uint8)
        tiff.write(thumbnail, subfiletype=1, subifds=1, extratags=camera, metadata=None)
        tiff.write(mosaic.astype(np.uint16), photometric="cfa", extratags=sensor, metadata=None)
    return path


def difference(one, other):
    """Mean absolute difference in grey levels."""
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def crops(folder, names=("chelsea", "coffee", "astronaut"), count=8):
    """A subfolder for each photo, with that many different crops of it."""
    random = np.random.default_rng(0)
    titles = {"chelsea": "cat"}
    for name in names:
        image = Image.fromarray(getattr(data, name)()).convert("RGB")
        target = folder / titles.get(name, name)
        target.mkdir(parents=True)
        for number in range(count):
            left, top, right, bottom = random.uniform(0, 0.2, 4) * [*image.size, *image.size]
            box = left, top, image.width - right, image.height - bottom
            image.crop(box).save(target / f"{target.name}{number}.jpg")
    return folder
