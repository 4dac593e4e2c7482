import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process compiles a test's copy of foldwise anew
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[name] = "1"

from projects import OPTIONAL, Project, Stages  # noqa: E402


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def stages(tmp_path, monkeypatch):
    project = Stages(tmp_path / "stages")
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", [str(project.folder), *sys.path])
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")  # so that what a fit sets is undone
    yield project
    if numba := sys.modules.get("numba"):
        numba.config.CACHE_DIR = ""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """What .ci/run installs must be there: a test that skips for the lack of it would go unseen."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        _file, _line, reason = report.longrepr
        if OPTIONAL not in reason:
            report.outcome = "failed"
            report.longrepr = f"Skipped in CI: {reason}"
    return report


@pytest.fixture
def empty(project):
    shutil.rmtree(project.folder)
    project.folder.mkdir()
    project.config = None
    return project


@pytest.fixture
def tab():
    """A page in headless Chromium."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    off = ("gpu", "quic", "background-networking", "component-update")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[f"--disable-{f}" for f in off])
        yield browser.new_page(viewport={"width": 2000, "height": 900})


@pytest.fixture
def server():
    """A web server on loopback. `answers[path]` lists what to send: bytes, a status, or a function."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            queue = httpd.answers.get(self.path, [404])
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            if callable(answer):
                answer(self)
                return
            body = answer if isinstance(answer, bytes) else b""
            self.send_response(200 if isinstance(answer, bytes) else answer)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    httpd.answers = {}
    httpd.requests = []
    httpd.url = f"http://127.0.0.1:{httpd.server_port}"
    threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()
