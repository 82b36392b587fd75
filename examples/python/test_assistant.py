"""Tests of a service that calls a model, with the mock behind it.

Needs inferpace on PATH, and `pip install pytest openai`. Keep the fixture, and put your own code in Assistant's place.
"""

import hashlib
import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import openai
import pytest


@dataclass(frozen=True)
class Assistant:
    """The code under test."""

    url: str
    keys: list[str]

    def answer(self, question: str, most_pieces: int = 1000) -> str:
        """Moves on to the next key when one is turned down."""
        for key in self.keys[:-1]:
            try:
                return self.ask(key, question, most_pieces)
            except (openai.AuthenticationError, openai.RateLimitError):
                continue
        return self.ask(self.keys[-1], question, most_pieces)

    def ask(self, key: str, question: str, most_pieces: int) -> str:
        messages: Any = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
        with (
            openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0) as client,
            client.chat.completions.create(model="mock", messages=messages, max_tokens=200, stream=True) as stream,
        ):
            pieces = (chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)
            return "".join(piece for _, piece in zip(range(most_pieces), pieces, strict=False))


@dataclass(frozen=True)
class Mock:
    url: str
    admin_url: str

    def admin(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(self.admin_url + path, data, method=method)) as response:
            return json.load(response)

    def requests(self, query: str = "", at_least: int = 1) -> list[dict[str, Any]]:
        """Returns the journal's matches, oldest first. It waits, since a request is listed only once it has ended."""
        deadline = time.monotonic() + 10
        while True:
            found = self.admin("GET", f"/requests?{query}")["requests"]
            if len(found) >= at_least or time.monotonic() > deadline:
                return list(reversed(found))
            time.sleep(0.01)


@pytest.fixture
def mock() -> Iterator[Mock]:
    command = ["inferpace", "serve", "--port", "0", "--admin-port", "0", "--journal-bodies"]
    command += ["--tps", "5000", "--api-key", "valid"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            admin_url = server.stdout.readline().split()[-1]  # admin on URL
            url = server.stdout.readline().split()[-1]  # listening on URL
            yield Mock(url, admin_url)
        finally:
            server.kill()


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def test_the_system_prompt_is_sent_and_nothing_else_is_called(mock: Mock) -> None:
    Assistant(mock.url, ["valid"]).answer("Name a fish")
    (request,) = mock.requests("all=1")
    assert request["path"] == "/v1/chat/completions"
    assert json.loads(request["body"])["messages"][0] == {"role": "system", "content": "Be brief."}


def test_a_revoked_key_gives_way_to_the_next(mock: Mock) -> None:
    assert Assistant(mock.url, ["revoked", "valid"]).answer("Name a fish")
    tried = [(request["key_hashes"]["Authorization"], request["outcome"]) for request in mock.requests(at_least=2)]
    assert tried == [(key_hash("revoked"), "refused"), (key_hash("valid"), "succeeded")]


def test_hanging_up_stops_the_model(mock: Mock) -> None:
    mock.admin("PATCH", "/config", {"tps": 10})
    Assistant(mock.url, ["valid"]).answer("Name a fish", most_pieces=3)
    (request,) = mock.requests()
    assert request["outcome"] == "cancelled"
    assert request["output_tokens"] < 50
