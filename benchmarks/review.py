"""The review app at the paper's size: `python -m benchmarks.review WORKSPACE SCRATCH`.

WORKSPACE holds one merchant's run under default settings. SCRATCH is made from it, unless it is there already.
A page's time is Chromium's, from the change of address until the page is drawn. Its photos load after that.
"""

import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import delete

import pinstripe
from benchmarks.enlarge import enlarge
from pipelines.database.location import remembered_database
from pipelines.review import attributes, drafts, queue
from pipelines.review.snapshot import Review
from pipelines.workspace.layout import Workspace

PRODUCTS = 19_172
ATTRIBUTES = 50
REPEATS = 9

_TIMED = """(address) => new Promise((done) => {
    const start = performance.now();
    const watch = new MutationObserver((changes) => {
        if (changes.at(-1).target.ariaBusy !== "false") return;
        watch.disconnect();
        requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
    });
    watch.observe(document.querySelector("main"), {attributeFilter: ["aria-busy"], subtree: true});
    if (address) location.hash = address;
    else document.querySelector(".beyond .marks button:nth-child(2)").click();
})"""


def accept_attributes(scratch: Path) -> None:
    """A tenth or so of their products are then on offer again."""
    workspace = Workspace.open(scratch)
    review = Review(workspace, remembered_database(workspace))
    for number, candidate in enumerate(queue.pending(review)[:ATTRIBUTES]):
        draft = drafts.open_candidate(review.snapshot, candidate["candidate_id"])["draft"]
        attributes.save(review, "benchmark", draft.model_copy(update={"name": f"{draft.name} {number}"}))
    with review.database.writing() as transaction:
        held = transaction.table("product_attributes")
        transaction.connection.execute(delete(held).where(held.c.product_id.startswith("001")))


def prepare(source: Path, scratch: Path) -> None:
    enlarge(source, scratch, PRODUCTS)
    pinstripe.discover(workspace=scratch)
    accept_attributes(scratch)
    for stage in ("offer", "publish"):
        pinstripe.stage(stage, workspace=scratch)


def _seconds(page: Page, address: str | None) -> float:
    page.wait_for_timeout(700)
    return float(page.evaluate(_TIMED, address))


def _report(name: str, seconds: Sequence[float]) -> None:
    print(f"{name:20} median {statistics.median(seconds):.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}")


def measure(page: Page, scratch: Path) -> None:
    opening, ranking = [], []
    page.on("dialog", lambda dialog: dialog.accept())
    for candidate in pinstripe.read_table("candidates", workspace=scratch)["candidate_id"][ATTRIBUTES:][:REPEATS]:
        opening.append(_seconds(page, f"editor?candidate={candidate}"))
        ranking.append(_seconds(page, None))
    _report("open a candidate", opening)
    _report("re-rank", ranking)
    products = pinstripe.read_table("main_products", workspace=scratch).select(["merchant", "product_id"]).to_pylist()
    _report("product", [_seconds(page, f"product?{urlencode(each)}") for each in products[::1000][:REPEATS]])
    for name in ("queue", "attributes", "offers", "galleries", "products", "runs", "history"):
        _report(name, [_seconds(page, f"{name}?turn={turn}") for turn in range(REPEATS)])


def main(source: Path, scratch: Path) -> None:
    if not scratch.exists():
        prepare(source, scratch)
    command = [str(Path(sys.executable).with_name("pinstripe")), "review", "--workspace", str(scratch), "--port", "0"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            assert server.stdout
            (address,) = re.findall(r"http://\S+/", server.stdout.readline())
            print(f"{'start':20} {time.perf_counter() - started:.1f} s")
            offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
            page.goto(address)
            measure(page, scratch)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
