"""Runs a feed and kills its own process inside a stage: killed_run.py FEED WORKSPACE STAGE [FILE]

A model stage dies once some of its results are stored. Any other dies as it is about to put a file in place.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import pinstripe

feed, workspace, stage, *file = sys.argv[1:]
entered = threading.Event()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def on_file_event(event, arguments):
    if event == "os.mkdir" and "stages" in str(arguments[0]) and Path(arguments[0]).name.startswith(f"{stage}-"):
        entered.set()
    elif event == "os.rename" and entered.is_set() and file in ([], [Path(arguments[1]).name]):
        die()


def watch_the_cache():
    while not any(Path(workspace).glob(f"store/cache/{stage}-*/*.parquet")):
        time.sleep(0.01)
    die()


sys.addaudithook(on_file_event)
threading.Thread(target=watch_the_cache, daemon=True).start()
pinstripe.run(feed, workspace=workspace, merchant="demo")
