"""The real daemon on loopback: a backfill of ten years × three sensors, a schedule tick and a dropped-in scene.

Another process queries without pause throughout. Imagery is simulated.
"""

import argparse
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import requests

from archive import add_scene, edit, rows, write_archive
from releve.warehouse.storage.locks import UPDATING, is_held
from timing import RELEVE

SIZE = 96
PATIENCE_S = 3600
PARTS = {
    "pixels_drone": "select scene_id from pixels_drone group by all having count(nir) != $cells",
    "map": "select sensor, year from map group by all having count(*) != $cells",
    "class_areas": "select sensor, year from class_areas group by all having sum(n_cells) != $cells",
}
"""Each gives the scenes or maps of which only a part was read."""
JOB = {"repositoryLocationName": "releve.pipeline.definitions", "repositoryName": "__repository__", "jobName": "update"}


def query_without_pause(root: Path, reads: Any) -> None:
    """As a stock client. Any error ends the process."""
    os.chdir(root)
    os.nice(10)
    wait_until(Path("warehouse/catalog.duckdb").exists)
    while True:
        with duckdb.connect("warehouse/catalog.duckdb", read_only=True, config={"threads": 1}) as db:
            for (view,) in db.sql("select view_name from duckdb_views()").fetchall():
                if view in PARTS and (partial := db.execute(PARTS[view], {"cells": SIZE**2}).fetchall()):
                    sys.exit(f"A partial read of {view}: {partial}")
        reads.value += 1


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Waited in vain.")
        time.sleep(2)


@contextmanager
def served(root: Path) -> Iterator[Callable[..., Any]]:
    """Gives a function that asks the UI's GraphQL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def ask(query: str, **variables: Any) -> Any:
        with suppress(requests.ConnectionError):
            answer = requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": query, "variables": variables})
            [result] = (answer.json().get("data") or sys.exit(answer.text)).values()
            return result

    with subprocess.Popen([RELEVE, "ui", root, "--port", str(port)], start_new_session=True) as server:
        try:
            wait_until(lambda: ask("{assetNodes {id}}") if server.poll() is None else sys.exit("The UI has ended."))
            yield ask
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def backfill_assets(ask: Callable[..., Any], names: list[str] | None) -> str:
    every = [node["assetKey"] for node in ask("{assetNodes {assetKey {path}}}")]
    launched = ask(
        "mutation($p: LaunchBackfillParams!) {launchPartitionBackfill(backfillParams: $p) "
        "{... on LaunchBackfillSuccess {backfillId} ... on Error {message}}}",
        p={"assetSelection": [key for key in every if not names or key["path"][-1] in names], "allPartitions": True},
    )

    def status() -> str:
        query = "query($id: String!) {partitionBackfillOrError(backfillId: $id) {... on PartitionBackfill {status}}}"
        return ask(query, id=launched["backfillId"])["status"]

    wait_until(lambda: status() != "REQUESTED")
    return status()


def rebuilt_by_the_next_update(root: Path, ask: Callable[..., Any], cause: Callable[[], object]) -> set[tuple]:
    """The partitions whose pixels or map it computes."""

    def statuses() -> list[str]:
        runs = ask('{runsOrError(filter: {pipelineName: "update"}) {... on Runs {results {status}}}}')["results"]
        return [run["status"] for run in runs if run["status"] in ("SUCCESS", "FAILURE")]

    made = "select sensor, year, name, computed_at from provenance where name in ('pixels', 'map')"
    before, ended = set(rows(root, made)), len(statuses())
    cause()
    wait_until(lambda: len(statuses()) > ended and not is_held(root / UPDATING))
    if statuses()[0] != "SUCCESS":
        sys.exit("An update failed.")
    return {row[:2] for row in set(rows(root, made)) - before}


def checks(
    root: Path, ask: Callable[..., Any], assets: list[str] | None, years: range
) -> Iterator[tuple[str, Any, Any]]:
    def launch() -> None:
        edit(root, compute__schedule="* * * * *")
        ask("mutation($p: ExecutionParams!) {launchRun(executionParams: $p) {__typename}}", p={"selector": JOB})

    def add_for_the_schedule() -> None:
        add_scene(root, "plane", f"{years[0]}-08-01", SIZE)
        edit(root, compute__schedule=None, compute__watch=True)

    yield "The backfill of assets", backfill_assets(ask, assets), "COMPLETED_SUCCESS"
    rebuilt_by_the_next_update(root, ask, launch)
    yield "Maps", rows(root, "select count(distinct (sensor, year)) from map"), [(3 * len(years) - 1,)]
    yield "A schedule tick", rebuilt_by_the_next_update(root, ask, add_for_the_schedule), {("plane", years[0])}
    dropped = rebuilt_by_the_next_update(root, ask, lambda: add_scene(root, "drone", "2024-08-01", SIZE))
    yield "A scene of a new year", dropped, {("drone", 2024)}
    keys = ask('{assetNodeOrError(assetKey: {path: ["pixels"]}) {... on AssetNode {partitionKeys}}}')["partitionKeys"]
    yield "The UI offers that year", "drone|2024" in keys, True
    yield "States", rows(root, "select distinct state from freshness"), [("current",)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", nargs="+", help="backfill only these as assets, and the rest by the job `update`")
    parser.add_argument("--years", type=int, default=10)
    options, reads, is_right = parser.parse_args(), multiprocessing.Value("i"), True
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"compute__settle_seconds": 3, "compute__watch_seconds": 5}
        years = range(2024 - options.years, 2024)
        root = write_archive(Path(scratch, "study"), years, SIZE, 1, **settings)
        (root / "imagery" / "satellite" / f"{years[0]}-04-15.tif").unlink()
        reader = multiprocessing.Process(target=query_without_pause, args=(root, reads), daemon=True)
        reader.start()
        with served(root) as ask:
            for name, found, expected in checks(root, ask, options.assets, years):
                print(f"{name}: {found}{'' if found == expected else f', and NOT {expected}'}", flush=True)
                is_right &= found == expected
        is_right &= reader.is_alive()
        print(f"The reader connected {reads.value:,} times, and {'met no error' if reader.is_alive() else 'FAILED'}.")
        reader.terminate()
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
