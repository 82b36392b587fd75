"""vllm_plugin's platform, for vLLM 0.11."""

from typing import Any

from vllm.platforms.cpu import CpuPlatform


class PlainPlatform(CpuPlatform):
    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        vllm_config.parallel_config.worker_cls = "plain_worker.PlainWorker"
        vllm_config.cache_config.block_size = 16
