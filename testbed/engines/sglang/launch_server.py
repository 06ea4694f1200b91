"""A stand-in for SGLang's server, with two tensor-parallel ranks."""

import json
import sys
from typing import Any

from standin_server import Metrics, Request, new_tracer, page, serve

from sglang.srt.server_args import parse


def trace(tracer: Any, request: Request) -> None:  # noqa: ANN401
    from opentelemetry.trace import set_span_in_context

    def child(parent: Any, name: str, start: float) -> Any:  # noqa: ANN401
        return tracer.start_span(name, set_span_in_context(parent), start_time=request.at(start))

    root = tracer.start_span(f" Req {request.id[:8]}", start_time=request.start_ns)
    root.set_attributes({"rid": request.id, "module": "sglang::request", **request.attributes()})
    # The server measures prefill from its dispatch, so the queue is in it.
    root.set_attribute("gen_ai.latency.time_in_model_prefill", request.ttft)
    root.set_attribute("gen_ai.latency.time_in_model_decode", request.decode)
    root.end(request.at(request.e2e))
    for rank in range(2):
        thread = child(root, f"Scheduler [TP {rank}] (host:00000000 | pid:{rank})", 0)
        thread.set_attributes({"thread_label": "Scheduler", "tp_rank": rank, "message": request.prompt})
        child(thread, "prefill_waiting", 0).end(request.at(request.queue))
        child(thread, "prefill_forward", request.queue).end(request.at(request.ttft))
        child(thread, "decode_forward", request.ttft).end(request.at(request.e2e))
        thread.end(request.at(request.e2e))


def main(words: list[str]) -> None:
    args = parse(words)
    tracer = args.enable_trace and new_tracer(args.otlp_traces_endpoint, "sglang", force_insecure=True)
    metrics = Metrics("sglang:", "num_running_reqs", {"model_name": args.model_path})

    def finish(request: Request) -> None:
        metrics.observe(request)
        if tracer:
            trace(tracer, request)

    routes = {"/server_info": lambda: json.dumps({"version": "0.5.12", **vars(args)}).encode()}
    if args.enable_metrics:
        routes["/metrics"] = page
    serve(("127.0.0.1", args.port), "[2026-08-01 12:00:00] INFO:     Uvicorn running", routes, finish)


if __name__ == "__main__":
    main(sys.argv[1:])
