"""How a command starts and ends: exit codes, errors as one message, and signals."""

import gc
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NoReturn

from kohonet.cli.commands import app
from kohonet.cli.terminal import tell
from kohonet.errors import KohonetError, KohonetWarning, ParameterError
from kohonet.storage.files import discard_unfinished

CLOSED_PIPE = 141  # as if ended by SIGPIPE
SHOW_CURSOR = b"\x1b[?25h"  # a progress bar hides it
_OPTIONS = {"n_clusters": "--clusters", "n_jobs": "--jobs", "random_state": "--seed"} | {
    name: f"--{name.replace('_', '-')}"
    for name in ("learning_rate", "steps_per_epoch", "outlier_share", "skip_rows", "skip_footer", "date_order")
}


def main() -> NoReturn:
    """Run the command in a thread of its own, so that this one hears Ctrl-C even while a kernel is being compiled."""
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    job = ThreadPoolExecutor(1).submit(run, sys.argv[1:])
    while not wait([job], timeout=0.05).done:  # polars makes an endless wait deaf to signals
        pass
    if code := job.result():
        os._exit(code)  # Python's own exit would try a failed write again
    gc.freeze()  # which spares the exit a walk over every object
    sys.exit(0)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", KohonetWarning)
            warnings.showwarning = lambda message, *_, **__: tell(str(message), "Note")
            app(list(arguments), prog_name="kohonet", obj=arguments)
    except SystemExit as exit:
        return CLOSED_PIPE if isinstance(exit.__context__, BrokenPipeError) else int(exit.code or 0)
    except ParameterError as error:
        tell(_in_options(str(error)), "Error")
    except KohonetError as error:
        tell(str(error), "Error")
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.", "Error")
    except MemoryError:
        tell("Out of memory. Try --stream, a smaller --shape, or fewer columns.", "Error")
    return 1


def _in_options(message: str) -> str:
    """The library's message, with its parameters spelled as options. Quoted text is the user's, and stays."""
    return re.sub(r"'[^']*'|\w+(?!=)\b", lambda word: _OPTIONS.get(word[0], word[0]), message)


def _stop(number: int, _: object) -> NoReturn:
    try:
        discard_unfinished()
        os.write(2, (SHOW_CURSOR if os.isatty(2) else b"") + b"\nInterrupted.\n")
    finally:
        os._exit(128 + number)
