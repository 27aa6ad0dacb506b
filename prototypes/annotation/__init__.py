"""Several keywords a picture."""
