"""time.sleep, with a frame that says for how long."""

from time import sleep


class Sleep:
    """Like the real one it is pickled by its name, and is no method in a class."""

    __module__, __name__ = "time", "sleep"

    def __call__(self, seconds: float) -> None:
        sleep(seconds)

    def __reduce__(self) -> str:
        return "sleep"
