"""trtllm-serve's flags."""

import argparse
from pathlib import Path

import yaml

from tensorrt_llm.llmapi.llm_args import LlmArgs
from tensorrt_llm.serve.openai_server import run


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--config", "--extra_llm_api_options")
    parser.add_argument("--otlp_traces_endpoint")
    args = parser.parse_args(words[1:] if words[:1] == ["serve"] else words)
    settings = yaml.safe_load(Path(args.config).read_text()) if args.config else {}
    run(args.model, args.port, LlmArgs(**settings), args.otlp_traces_endpoint)
