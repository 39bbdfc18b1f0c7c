"""How long work tells a front end what it is doing."""


class Progress:
    """Says nothing; front ends override it."""

    def say(self, text: str) -> None:
        """A stage begins, or has a result worth keeping on screen."""

    def detail(self, text: str) -> None:
        """Where the current stage is; replaced by the next call."""


SILENT = Progress()
