"""Lets stock asv run the cases: `"plugins": [".leakbench.asvplugin"]` in asv.conf.json."""


def setup() -> None:
    """asv calls this when it loads the plugin."""
    from leakbench.asvplugin import hooks

    hooks.install()
