"""Moving vectors into and out of a library, in bounded memory."""
