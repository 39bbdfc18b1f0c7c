"""How long work tells a front end what it is doing."""

from contextlib import AbstractContextManager, nullcontext


class Progress:
    """Says nothing; front ends override it."""

    def say(self, text: str) -> None:
        """A stage begins, or has a result worth keeping on screen."""

    def detail(self, text: str) -> None:
        """Where the current stage is; replaced by the next call."""

    def warn(self, text: str) -> None:
        self.say(text)

    def task(self, label: str) -> AbstractContextManager["Progress"]:
        """The progress of one piece of the work."""
        return nullcontext(self)


SILENT = Progress()
