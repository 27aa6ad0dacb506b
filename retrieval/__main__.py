"""`python -m retrieval` is the `protolens` command."""

from retrieval.cli import main

main()
