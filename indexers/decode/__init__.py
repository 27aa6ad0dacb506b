"""A file to the picture that a viewer shows: upright, 8-bit sRGB, on white, first frame."""

from indexers.decode.frame import MAX_PIXELS, Picture
from indexers.decode.read import Source, read_picture

__all__ = ["MAX_PIXELS", "Picture", "Source", "read_picture"]
