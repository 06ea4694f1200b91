"""SGLang's flags."""

import argparse


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model-path", required=True)
    parser.add_argument("--port", type=int, default=30000)
    parser.add_argument("--api-key")
    parser.add_argument("--enable-metrics", action="store_true")
    parser.add_argument("--enable-trace", action="store_true")
    parser.add_argument("--otlp-traces-endpoint", default="localhost:4317")
    return parser.parse_args(words)
