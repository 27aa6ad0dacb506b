"""The stored library: one SQLite file that is the truth about paths, vectors and labels."""
