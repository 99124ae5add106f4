"""A loopback server that stands in for every data set's real address."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jaxraman.datasets.catalogue import CATALOGUE


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.content:
            return self.send_error(404)
        body = self.server.content[self.path]
        self.send_response(200)
        if self.server.sends_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.server.cuts_off else body)

    def log_message(self, *args):
        pass


class Host(HTTPServer):
    cuts_off = False
    sends_length = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.content, self.requests = {}, []

    def publish(self, name, files):
        """Serve `files` as the data set `name`, and make theirs the expected checksums."""
        checksums = {}
        for file, published in CATALOGUE[name].checksums.items():
            body = files[file]
            if published.startswith("git:"):
                checksums[file] = "git:" + hashlib.sha1(f"blob {len(body)}\0".encode() + body).hexdigest()
            else:
                checksums[file] = hashlib.sha256(body).hexdigest()
            self.content[f"/{name}/{file}"] = body
        self.content[f"/{name}"] = self.zipped({f"data/{file}": body for file, body in files.items()})
        CATALOGUE[name] = replace(CATALOGUE[name], checksums=checksums)

    @staticmethod
    def zipped(files):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, body in files.items():
                archive.writestr(name, body)
        return stream.getvalue()


@pytest.fixture
def host(monkeypatch):
    server = Host()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, published in CATALOGUE.items():
        address = f"http://127.0.0.1:{server.server_port}/{name}" + "/" * published.address.endswith("/")
        monkeypatch.setitem(CATALOGUE, name, replace(published, address=address))
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    yield server
    server.shutdown()
    thread.join()
    server.server_close()
