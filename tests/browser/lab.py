"""Real JupyterLab in Chromium, driven as a user would."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat

_CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
_SETTINGS = {"@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"}}
_SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"


def find_chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=_CHROMIUM_FLAGS)


@contextmanager
def lab_server(home: Path, *arguments, python=sys.executable, port=0):
    """Run ``workbench lab`` with settings of its own. Yields its address, token and working folder."""
    for plugin, values in _SETTINGS.items():
        path = home / "settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    (home / "jupyter_lab_config.json").write_text(json.dumps({"LabApp": {"expose_app_in_browser": True}}))
    environment = {
        **os.environ,
        "JUPYTER_CONFIG_DIR": str(home),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    command = [
        python,
        "-m",
        "workbench",
        "lab",
        *arguments,
        "--folder",
        "work",
        "--no-browser",
        "--port",
        str(port),
    ]
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
        try:
            announced = home / "runtime" / f"jpserver-{server.pid}.json"
            for _ in range(600):
                if server.poll() is not None or "To access the server" in (home / "server.log").read_text():
                    break
                time.sleep(0.1)
            assert announced.exists(), (home / "server.log").read_text()
            info = json.loads(announced.read_text())
            yield {"url": info["url"], "token": info["token"], "folder": home / "work"}
        finally:
            server.terminate()
            server.wait(60)


class Watched:
    """A page whose console errors are recorded, and whose requests off loopback are stopped and recorded."""

    def __init__(self, browser, width=1500, height=1200, **options):
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.errors, self.outside_requests = [], []
        self.context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), self._stop)
        self.page = self.context.new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))

    def _stop(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


class Notebook(Watched):
    """A notebook open in JupyterLab."""

    def __init__(self, browser, server, **options):
        super().__init__(browser, **options)
        self.server = server
        self.folder = server["folder"]

    def run(self, *cells):
        """Write a new notebook in a folder of its own, open it and run it."""
        self.folder = self.server["folder"] / secrets.token_hex(4)
        self.folder.mkdir()
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, self.folder / "test.ipynb")
        self.open(f"{self.folder.name}/test.ipynb")
        self.run_all()

    def open(self, path):
        workspace = secrets.token_hex(4)
        self.page.goto(
            f"{self.server['url']}lab/workspaces/{workspace}/tree/{path}?token={self.server['token']}"
        )
        self.wait_until_idle()
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def wait_until_idle(self):
        kernel = f"{_SESSION}?.session?.kernel"
        self.page.wait_for_function(
            f"{kernel}?.status === 'idle' && {kernel}.connectionStatus === 'connected'"
        )

    def command(self, name, **args):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})", [name, args]
        )

    def run_all(self):
        self.command("notebook:run-all-cells")
        failures = self.page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback"
        )
        assert not failures.count(), failures.first.inner_text()

    def restart_kernel(self):
        self.page.evaluate(f"{_SESSION}.restartKernel()")
        self.wait_until_idle()

    def sources(self):
        cells = "[...jupyterapp.shell.currentWidget.model.cells]"
        return self.page.evaluate(f"{cells}.map((cell) => [cell.type, cell.sharedModel.getSource()])")

    def start(self, code):
        """Run code in the kernel without waiting for it."""
        self.page.evaluate(f"(code) => void {_SESSION}.session.kernel.requestExecute({{code}})", code)

    def value(self, expression, before=""):
        """The value of a Python expression in the kernel, by way of JSON."""
        reply = self.page.evaluate(
            f"(request) => {_SESSION}.session.kernel.requestExecute(request).done.then((r) => r.content)",
            {
                "code": before,
                "user_expressions": {"value": f"__import__('json').dumps({expression}).encode().hex()"},
            },
        )
        result = reply.get("user_expressions", {}).get("value", reply)
        assert result["status"] == "ok", result
        return json.loads(bytes.fromhex(result["data"]["text/plain"].strip("'")))

    def close(self):
        self.page.evaluate(f"{_SESSION}?.shutdown()")
        self.context.close()
