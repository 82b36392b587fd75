"""A worker for vLLM 0.11 that sleeps for each step and repeats one word. It has no profiler."""

import time
from typing import Any

import torch
from transformers import AutoTokenizer
from vllm.v1.kv_cache_interface import FullAttentionSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import WorkerBase

STEP_SECONDS = 0.01
CACHE_BLOCKS = 4096


class PlainWorker(WorkerBase):
    def init_device(self) -> None:
        self.prompt_lengths: dict[str, int] = {}
        self.spec = FullAttentionSpec(self.cache_config.block_size, num_kv_heads=1, head_size=64, dtype=torch.float16)

    def load_model(self) -> None:
        self.word = AutoTokenizer.from_pretrained(self.model_config.tokenizer).encode(" fox")[-1]

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_spec(self) -> dict[str, Any]:
        return {"layer": self.spec}

    def determine_available_memory(self) -> int:
        return int(self.spec.page_size_bytes * CACHE_BLOCKS)

    def initialize_cache(self, *_: int) -> None:
        """Only the scheduler's account of the cache is used."""

    def initialize_from_config(self, kv_cache_config: Any) -> None:
        """As above."""

    def compile_or_warm_up_model(self) -> None:
        """There is no model."""

    def execute_model(self, step: Any) -> ModelRunnerOutput:
        done = dict(
            zip(step.scheduled_cached_reqs.req_ids, step.scheduled_cached_reqs.num_computed_tokens, strict=True)
        )
        for new in step.scheduled_new_reqs:
            self.prompt_lengths[new.req_id] = len(new.prompt_token_ids)
            done[new.req_id] = new.num_computed_tokens
        counts = step.num_scheduled_tokens
        sampled = [[self.word] * (done[name] + counts[name] >= self.prompt_lengths[name]) for name in counts]
        time.sleep(STEP_SECONDS)
        return ModelRunnerOutput(
            req_ids=list(counts),
            req_id_to_index={name: place for place, name in enumerate(counts)},
            sampled_token_ids=sampled,
            logprobs=None,
            prompt_logprobs_dict={},
            pooler_output=[],
        )
