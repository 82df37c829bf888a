"""The command line: argument parsing and terminal output. What the commands do is in `kohonet.jobs`."""

from kohonet.cli.process import main, run

__all__ = ["main", "run"]
