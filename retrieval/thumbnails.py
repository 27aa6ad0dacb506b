"""Small upright JPEGs of pictures."""

import io

from indexers.decode import Source, read_picture


def thumbnail(source: Source, side: int) -> bytes:
    """A JPEG that fits a square of `side` pixels."""
    image = read_picture(source, side // 2).image
    image.thumbnail((side, side))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()
