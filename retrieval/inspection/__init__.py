"""Finding parts and checking them. None of it uses the library."""
