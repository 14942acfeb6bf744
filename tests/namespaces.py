"""A network, or a set of mounts, of the test's own: nothing in it can reach the machine's."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from services import missing

NETWORK, MOUNTS = 0x40000000, 0x20000
_SET_UP = {NETWORK: ["ip", "link", "set", "lo", "up"], MOUNTS: ["mount", "--make-rprivate", "/"]}


@contextmanager
def namespace(kind):
    """Yields `inside(function, ...)`, which calls it on the one thread that is in there, as are its children."""
    with ThreadPoolExecutor(1) as thread:

        def inside(function, *arguments, **options):
            return thread.submit(function, *arguments, **options).result()

        if os.uname().sysname != "Linux" or inside(ctypes.CDLL(None).unshare, kind):
            missing("making a namespace needs root on Linux")
        inside(subprocess.run, _SET_UP[kind], check=True)
        yield inside
