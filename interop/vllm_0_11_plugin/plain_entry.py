"""The entry point, which must not import vLLM."""


def platform() -> str:
    return "plain_platform.PlainPlatform"
