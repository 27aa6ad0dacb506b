"""How long jobs tell an interface what they are doing."""


class Reporter:
    """Receives progress and notices. This one ignores them; subclass it to show them."""

    def progress(self, stage: str, done: int, total: int) -> None:
        """`done` of `total` steps of `stage` are finished. The stage ends when they are equal."""

    def notice(self, message: str) -> None:
        """Something that the user should know and that does not stop the job."""
