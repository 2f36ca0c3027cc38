"""The `mvjax` command. Each command imports its work when it runs, so that `--help` answers at once."""

from mvjax.cli.commands import app

__all__ = ["app", "main"]


def main() -> None:
    app(prog_name="mvjax")
