"""Real servers on loopback, for the tests of remote sources."""

import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


class Web(ThreadingHTTPServer):
    """Serves `pages`. Each request first takes its fate from `faults`: a status, or "cut"."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Pages)
        self.pages, self.faults, self.downloads = {}, [], 0
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Pages(BaseHTTPRequestHandler):
    def do_HEAD(self, fault=None):
        path = self.path.partition("?")[0]
        page = self.server.pages.get(path)
        self.send_response(fault if isinstance(fault, int) else 404 if page is None else 200)
        self.send_header("Content-Length", len(page or b""))
        self.send_header("Content-Type", "text/html" if "/wiki/" in path else "text/plain")
        self.send_header("ETag", hashlib.sha256(page or b"").hexdigest())
        self.end_headers()
        return page or b""

    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        page = self.do_HEAD(fault)
        self.server.downloads += 1
        self.wfile.write(page[: len(page) // 2] if fault == "cut" else page)

    def log_message(self, *_):
        pass


@contextmanager
def s3_server():
    """Gives its address, the requests that it has had, and a list of the kinds to fail."""
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    s3, requests, failing = DomainDispatcherApplication(create_backend_app), [], []

    def application(environ, respond):
        is_listing = "list-type" in environ["QUERY_STRING"]
        is_download = environ["REQUEST_METHOD"] == "GET" and not is_listing
        kind = "download" if is_download else "list" if is_listing else "other"
        requests.append("next page" if "continuation-token" in environ["QUERY_STRING"] else kind)
        if requests[-1] in failing:
            with suppress(OSError):
                environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return s3(environ, respond)

    server = make_server(LOOPBACK, 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://{LOOPBACK}:{server.server_port}", requests, failing
    finally:
        server.shutdown()


@contextmanager
def postgresql(password):
    """Gives its URL. PostgreSQL refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-D",
            "data",
            "-U",
            "reader",
            "--pwfile",
            "password",
            "-A",
            "md5",
            "-E",
            "UTF8",
            "--no-sync",
            "--no-locale",
        )
        options = f"-h {LOOPBACK} -p {(port := free_port())} -k {folder} -F"
        run("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")
        try:
            yield f"postgresql+psycopg://reader:{password}@{LOOPBACK}:{port}/postgres"
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")
