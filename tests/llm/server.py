"""A scripted chat endpoint on loopback, which the real SDK talks to."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][1]["content"]

    @property
    def steps(self):
        """The steps of the run that can be read in the prompt."""
        return [int(number) for number in re.findall(r"^\[step (\d+)\]", self.user, re.MULTILINE)]

    def section(self, name):
        found = re.search(f'<log-data name="{name}">\n(.*?)\n</log-data>', self.user, re.DOTALL)
        return found and found[1]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Response(None)


def completion(content, finish_reason="stop", usage=(100, 10), **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    counts = usage and dict(zip(("prompt_tokens", "completion_tokens"), usage, strict=True))
    return Response({"object": "chat.completion", "choices": [choice], "usage": counts})


def failure(status, message, code=None):
    return Response({"error": {"message": message, "code": code}}, status, {"retry-after-ms": "1"})


def verdict(step, category="misread_output", reason="It misread the order.", cited=()):
    category = None if step is None else category
    return {"mistakes": [], "reason": reason, "cited_steps": list(cited), "category": category, "step": step}


class Server(ThreadingHTTPServer):
    """``script`` takes a Request, and gives a Response or else the JSON that the model says."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.script = lambda request: verdict(1)
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        remaining = iter(replies)
        self.script = lambda request: next(remaining)

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        response = self.server.script(request)
        if response is HANG_UP:
            return
        if not isinstance(response, Response):
            response = completion(json.dumps(response))
        if isinstance(response.body, Iterator):
            self._stream(response)
            return
        is_page = isinstance(response.body, str)
        data = (response.body if is_page else json.dumps(response.body)).encode()
        self.send_response(response.status)
        headers = {
            "content-type": "text/html" if is_page else "application/json",
            "content-length": len(data),
        }
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, response):
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for chunk in response.body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass
