// @ts-check
// Anthropic's Node client on the mock at MOCK_URL. test_anthropic.py runs it.
import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

const client = new Anthropic({ baseURL: process.env.MOCK_URL, apiKey: "key", maxRetries: 0 });
const model = "mock";
/** @type {Anthropic.MessageParam[]} */
const messages = [{ role: "user", content: "Use weather." }];

test("a stream adds up to the whole reply", async () => {
  /** @type {Anthropic.MessageCreateParamsNonStreaming} */
  const request = { model, messages, max_tokens: 50, thinking: { type: "adaptive" } };
  const whole = await client.messages.create(request);
  const heard = { thinking: "", text: "" };
  const stream = client.messages.stream(request);
  stream.on("thinking", (piece) => (heard.thinking += piece)).on("text", (piece) => (heard.text += piece));
  const streamed = await stream.finalMessage();
  const [thought, answer] = whole.content;
  assert.ok(thought.type === "thinking" && answer.type === "text");
  assert.deepEqual(heard, { thinking: thought.thinking, text: answer.text });
  assert.equal(streamed.usage.output_tokens, 50);
  assert.equal(streamed.usage.input_tokens, (await client.messages.countTokens({ model, messages })).input_tokens);
});

test("the tool runner goes round, on streams", async () => {
  let calls = 0;
  const weather = betaZodTool({
    name: "weather",
    description: "Tells the weather.",
    inputSchema: z.object({ city: z.string().min(3), days: z.int().min(1).max(7) }),
    run: () => `Rain, for call ${++calls}`,
  });
  const last = await client.beta.messages.toolRunner({ model, messages, max_tokens: 100, tools: [weather], stream: true });
  assert.deepEqual([calls, last.content[0].type], [1, "text"]);
});

test("an overload is an error, before a stream and inside one", async () => {
  for (const inferpace of ["fault=status status=529", "fault=error status=529 after=3"]) {
    const request = { model, messages, max_tokens: 50, inferpace };
    await assert.rejects(client.messages.stream(request).finalMessage(), /overloaded_error/);
  }
});
