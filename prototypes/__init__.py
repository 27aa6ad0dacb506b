"""Arrays to decisions. Knows no files, pretrained models or terminal."""
