"""Running commands as a user does, for their time and peak memory."""

import os
import subprocess
import sys
import time


def measure(*arguments, env=None):
    """The seconds and the peak resident bytes of one Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *map(str, arguments)], env=env, **quiet) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(messages)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def kohonet(*arguments, env=None):
    return measure("-m", "kohonet", *arguments, env=env)
