"""vLLM's flags: '_' and '-' are alike, and those of --config come before the rest."""

import argparse
import sys
from pathlib import Path

import yaml


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("model_tag", nargs="?")
    for flag in ("--model", "--config", "--uds", "--otlp-traces-endpoint"):
        parser.add_argument(flag)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--api-key", nargs="+")
    parser.add_argument("--disable-log-stats", action="store_true")
    words = [word.replace("_", "-") if word.startswith("--") else word for word in words]
    if config := parser.parse_args(words).config:
        parser.set_defaults(
            **{key.replace("-", "_"): value for key, value in yaml.safe_load(Path(config).read_text()).items()}
        )
    args = parser.parse_args(words)
    if args.disable_log_stats and args.otlp_traces_endpoint:
        sys.exit("spans need the statistics of requests")
    return args
