"""Serves a folder on loopback as a STAC API of its items.json, two to a page, with a few passing failures."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
FAIL_ONCE = {"/search?page=1", "/S2B_33TWL_20210601_0_L2A/B04.tif"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        file = FOLDER / self.path.lstrip("/")
        if self.path in FAIL_ONCE and self.command != "HEAD":
            FAIL_ONCE.discard(self.path)
            self.answer(503)
        elif self.path == "/":
            self.answer(200, json.dumps(landing_page()).encode())
        elif self.path.startswith("/search"):
            self.answer(200, json.dumps(page(int(self.path.partition("page=")[2] or 0))).encode())
        elif not file.is_file():
            self.answer(404)
        elif span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            content, first = file.read_bytes(), int(span[1])
            part = content[first : int(span[2]) + 1]
            self.answer(206, part, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(content)}"})
        else:
            self.answer(200, file.read_bytes(), {"Accept-Ranges": "bytes"})

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_request(self, code="-", _size="-"):
        with (FOLDER / "requests.log").open("a") as log:
            log.write(f"{code} {self.path}\n")


def landing_page():
    return {
        "type": "Catalog",
        "stac_version": "1.0.0",
        "id": "simulated",
        "description": "Simulated",
        "conformsTo": [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")],
        "links": [{"rel": "search", "type": "application/geo+json", "href": f"{URL}/search", "method": "POST"}],
    }


def page(number):
    items = json.loads((FOLDER / "items.json").read_text())[2 * number :]
    links = [{"rel": "next", "href": f"{URL}/search?page={number + 1}"}] if len(items) > 2 else []
    return {"type": "FeatureCollection", "features": items[:2], "links": links}


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    URL = f"http://127.0.0.1:{server.server_port}"
    print(URL, flush=True)
    server.serve_forever()
