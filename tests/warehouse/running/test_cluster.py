import os
import shutil
import signal
import socket

import pytest

from faults import tables, update
from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.pixel_files import TileWriter
from releve.warehouse.running.cluster import CLUSTER_VARIABLE
from releve.warehouse.steps.map import Map
from studies import edit


def mapped_again(root, **changes):
    shutil.rmtree(root / "warehouse" / "map")
    edit(root, **changes)
    done = update(root)
    assert not done.failed, done.summary_of_failures()
    return tables(root)


def test_threads_tiles_and_a_cluster_that_loses_a_worker_give_the_same_tables(study, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = mapped_again(study)
    assert mapped_again(study, compute__threads=2, compute__tile_size=32) == expected
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        doomed, write, work_of = [cluster.workers[0].pid], TileWriter.write, Map._work

        def killing(writer, rows):
            if doomed:
                os.kill(doomed.pop(), signal.SIGKILL)
            write(writer, rows)

        monkeypatch.setattr(TileWriter, "write", killing)
        # This process may not compute any tile itself.
        monkeypatch.setattr(Map, "_work", lambda *arguments: work_of(*arguments)._replace(rows_of=None))
        monkeypatch.setenv(CLUSTER_VARIABLE, cluster.scheduler_address)
        assert mapped_again(study, compute__tile_size=16, compute__cluster=cluster.scheduler_address) == expected
    assert not doomed


def test_a_study_file_alone_reaches_no_scheduler(study, monkeypatch):
    monkeypatch.delenv(CLUSTER_VARIABLE, raising=False)
    shutil.rmtree(study / "warehouse" / "map")
    with socket.create_server(("127.0.0.1", 0)) as server:
        edit(study, compute__cluster=f"tcp://127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(StudyError, match=f"If it is yours, set {CLUSTER_VARIABLE}"):
            update(study)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
