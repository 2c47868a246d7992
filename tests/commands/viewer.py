"""A running hst-view, and its requests as the page makes them."""

import contextlib
import http.client
import json
import subprocess
import time
from urllib.parse import urlsplit

import numpy as np
from support import call


def wait_for(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it did not happen"
        time.sleep(0.03)
    return result


class RefusedError(Exception):
    def __init__(self, status, body):
        super().__init__(body.decode())
        self.status, self.body = status, body


class Viewer:
    def __init__(self, address):
        self.address, self.url = address, urlsplit(address)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=60))

    def send(self, name, body=None, headers=None):
        """`name` is below the token, unless it starts with a slash."""
        with self.connect() as connection:
            path = name if name.startswith("/") else self.url.path + name
            text = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, text, headers or {})
            response = connection.getresponse()
            if response.status != 200:
                raise RefusedError(response.status, response.read())
            return response.read()

    def ask(self, name, body=None):
        return json.loads(self.send(name, body))

    def picture(self, view="slice", at=None, coarseness=1, **settings):
        """Its values and its description."""
        texts = {name.replace("_", "-"): str(value) for name, value in settings.items()}
        answer = self.send("picture", {"view": view, "at": at or {}, "coarseness": coarseness, "settings": texts})
        end = 4 + int.from_bytes(answer[:4], "little")
        about = json.loads(answer[4:end])
        codes = np.frombuffer(answer[end:], "<u2").reshape(about["rows"], about["columns"])
        return about["low"] + about["step"] * codes, about


@contextlib.contextmanager
def viewing(*arguments):
    with subprocess.Popen(call("hst-view", *arguments, "--port", 0), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Viewer(process.stdout.readline().split()[-1])
            assert process.poll() is None
        finally:
            process.terminate()
        assert process.wait(30) in (0, 130, 143)
