#!/usr/bin/env python3
"""Checks gpuprof on a real NVIDIA GPU. Exits 1 if any check fails."""

import argparse
import importlib
import os
import pkgutil
import sys
import time
from pathlib import Path

import topics
from harness.check import CHECKS
from harness.stage import Stage
from harness.startup import existing_file, scratch_folder
from harness.suite import Suite


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuprof", type=existing_file, metavar="BIN", help="the binary to check")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save each check's reports and logs here")
    parser.add_argument("--cupti", type=existing_file, metavar="PATH", help="sets GPUPROF_CUPTI_PATH")
    parser.add_argument("--list", action="store_true", help="print the checks instead of running them")
    parser.add_argument("names", nargs="*", metavar="NAME", help="checks or topics (default: all)")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - {name for check in CHECKS for name in (check.name, check.topic)}:
        parser.error(f"no check or topic is named {', '.join(sorted(unknown))}; see --list")
    if not arguments.gpuprof and not arguments.list:
        parser.error("--gpuprof is required")
    return arguments


def main() -> int:
    for topic in pkgutil.iter_modules(topics.__path__):
        importlib.import_module(f"topics.{topic.name}")
    arguments = parse_arguments()
    chosen = [check for check in CHECKS if not arguments.names or {check.name, check.topic} & set(arguments.names)]
    if arguments.list:
        for check in chosen:
            print(f"{check.topic:16} {check.name:24} {'alone' if check.alone else '':6} {check.claim}")
        return 0

    began = time.monotonic()
    with scratch_folder() as root:
        stage = Stage(root, arguments.gpuprof, arguments.cupti)
        print(f"Running {len(chosen)} checks as uid {stage.uid or os.geteuid()}", flush=True)
        suite = Suite(stage, arguments.keep)
        suite.run(chosen)
    outcomes = list(suite.outcomes.values())
    failed = [check.name for check in chosen if suite.outcomes.get(check.name) not in ("PASS", "SKIP")]
    counts = f"{outcomes.count('PASS')} passed, {outcomes.count('SKIP')} skipped, {len(failed)} failed"
    print(f"{counts} in {time.monotonic() - began:.0f} s", *failed, sep="\n  ")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
