"""Anthropic's clients on the mock. The Python one is told to refuse any response that breaks its own types."""

from typing import Any

import anthropic
import pytest
from pydantic import BaseModel

from harness import Server, StartMock, Word, run
from installs import HERE, install_node

pytestmark = pytest.mark.quick

HELLO: dict[str, Any] = {"model": "mock", "max_tokens": 2000, "messages": [{"role": "user", "content": "Hello"}]}


class Weather(BaseModel):
    city: str
    days: int


TOOLS: list[Any] = [{"name": name, "input_schema": Weather.model_json_schema()} for name in ("weather", "tides")]


def connect(server: Server, key: str = "key") -> Any:
    """The client is untyped here, since tests build their requests from dictionaries."""
    return anthropic.Anthropic(base_url=server.url, api_key=key, max_retries=0, _strict_response_validation=True)


def start(mock: StartMock, *flags: Word) -> Any:
    return connect(mock("--tps", 20000, "--api-key", "key", *flags))


def said(message: Any) -> list[Any]:
    fields = {"type", "text", "thinking", "name", "input"}
    return [message.stop_reason, message.usage.output_tokens, *(b.model_dump(include=fields) for b in message.content)]


@pytest.mark.parametrize("method", ["yield", "buffer"])
@pytest.mark.parametrize(
    ("extra", "blocks", "reason"),
    [
        ({"max_tokens": 12}, ["text"], "max_tokens"),
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, ["thinking", "text"], "max_tokens"),
        (
            {"thinking": {"type": "adaptive"}, "tools": TOOLS, "system": "Be brief."}
            | {"messages": [{"role": "user", "content": "Use weather and tides."}]},
            ["thinking", "tool_use", "tool_use"],
            "tool_use",
        ),
    ],
)
def test_a_stream_adds_up_to_the_whole_reply(
    mock: StartMock, method: str, extra: dict[str, Any], blocks: list[str], reason: str
) -> None:
    client = start(mock, "--output-method", method)
    whole = client.messages.create(**HELLO | extra)
    with client.messages.stream(**HELLO | extra) as stream:
        streamed = stream.get_final_message()
    assert said(streamed) == said(whole)
    assert ([block.type for block in whole.content], whole.stop_reason) == (blocks, reason)
    assert all(block.signature for block in streamed.content if block.type == "thinking")
    assert whole._request_id


def test_a_stop_sequence_is_named(mock: StartMock) -> None:
    reply = start(mock, "--reply-text", "one two three").messages.create(**HELLO, stop_sequences=[" two"])
    assert (reply.content[0].text, reply.stop_reason, reply.stop_sequence) == ("one", "stop_sequence", " two")


def test_the_tool_runner_goes_round(mock: StartMock) -> None:
    asked = []

    @anthropic.beta_tool
    def weather(city: str) -> str:
        """Tells the weather."""
        asked.append(city)
        return "Rain"

    runner = start(mock).beta.messages.tool_runner(**HELLO, tools=[weather])
    assert [message.content[0].type for message in runner] == ["tool_use", "text"]
    assert len(asked) == 1


def test_output_fits_its_schema(mock: StartMock) -> None:
    assert isinstance(start(mock).messages.parse(**HELLO, output_format=Weather).parsed_output, Weather)


def test_counts_cover_images_and_the_cache(mock: StartMock) -> None:
    client = start(mock, "--prefix-cache", "--image-tokens", 100)
    system: list[Any] = [{"type": "text", "text": "Be brief. " * 50, "cache_control": {"type": "ephemeral"}}]
    text = {"type": "text", "text": "What is this?"}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}

    def request(*content: Any) -> dict[str, Any]:
        return {"model": "mock", "system": system, "messages": [{"role": "user", "content": list(content)}]}

    total = client.messages.count_tokens(**request(image, text)).input_tokens
    assert total == client.messages.count_tokens(**request(text)).input_tokens + 100

    first = client.messages.create(**request(image, text), max_tokens=1).usage
    with client.messages.stream(**request(image, text), max_tokens=1) as stream:
        second = stream.get_final_message().usage
    assert first.cache_read_input_tokens == 0
    assert second.cache_read_input_tokens > 100
    for usage in (first, second):
        assert usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens == total


@pytest.mark.parametrize(
    ("fault", "error", "kind"),
    [
        ("status=429", anthropic.RateLimitError, "rate_limit_error"),
        ("status=500", anthropic.InternalServerError, "api_error"),
        ("status=529", anthropic.OverloadedError, "overloaded_error"),
        ("error,status=529,after=3", anthropic.APIStatusError, "overloaded_error"),
    ],
)
def test_faults_are_its_own_errors(mock: StartMock, fault: str, error: Any, kind: str) -> None:
    with pytest.raises(error) as caught, start(mock, "--fault", fault).messages.stream(**HELLO) as stream:
        stream.until_done()
    assert caught.value.body["error"]["type"] == kind


def test_refusals_are_its_own_errors(mock: StartMock) -> None:
    server = mock("--api-key", "key", "--model", "mock", "--max-model-len", 1000)
    with pytest.raises(anthropic.AuthenticationError):
        connect(server, "wrong").messages.create(**HELLO)
    with pytest.raises(anthropic.NotFoundError):
        connect(server).messages.create(**HELLO | {"model": "other"})
    with pytest.raises(anthropic.BadRequestError, match="exceed context limit"):
        connect(server).messages.create(**HELLO)


def test_node(mock: StartMock) -> None:
    install_node()
    run("node", "--test", HERE / "anthropic_node.js", env={"MOCK_URL": mock("--tps", 5000, "--api-key", "key").url})
