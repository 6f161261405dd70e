"""The Dagster UI in a real browser."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from studies import image, releve, rows, save_raster, small_study

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_S = 180


@contextmanager
def served(root):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("releve"), "ui", root, "--port", str(port)]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            wait_until(lambda: is_listening(port) or server.poll() is not None)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_a_partition_is_materialised_from_the_browser(tmp_path):
    root = small_study(tmp_path)
    assert releve("run", root).returncode == 0
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image())
    with served(root) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(
            viewport={"width": 1500, "height": 950}
        )
        page.set_default_timeout(PATIENCE_S * 1000)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.goto(f"{address}/runs")
        expect(page.get_by_text("Success").first).to_be_visible(timeout=PATIENCE_S * 1000)
        page.goto(f"{address}/assets/scenes?view=partitions")
        page.get_by_role("button", name="Materialize").first.click()
        dialog = page.get_by_role("dialog")
        for dimension in range(2):
            dialog.get_by_role("button", name="All", exact=True).nth(dimension).click()
        dialog.get_by_role("button", name="Launch").click()
        wait_until(lambda: rows(root, "select count(*) from scenes where year = 2021") == [(1,)])
