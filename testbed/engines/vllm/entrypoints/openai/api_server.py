"""A stand-in for vLLM's server."""

import sys

from standin_server import Metrics, Request, new_tracer, page, serve

from vllm.engine.arg_utils import parse


def main(words: list[str]) -> None:
    args = parse(words)
    tracer = args.otlp_traces_endpoint and new_tracer(args.otlp_traces_endpoint, "vllm", force_insecure=True)
    labels = {"engine": "0", "model_name": args.model_tag or args.model}
    metrics = None if args.disable_log_stats else Metrics("vllm:", "num_requests_running", labels)

    def finish(request: Request) -> None:
        if metrics:
            metrics.observe(request)
        if tracer:
            span = tracer.start_span("llm_request", start_time=request.start_ns, attributes=request.attributes())
            span.set_attribute("gen_ai.latency.time_in_queue", request.queue)
            span.set_attribute("gen_ai.latency.time_in_model_prefill", request.prefill)
            span.set_attribute("gen_ai.latency.time_in_model_decode", request.decode)
            span.record_exception(ValueError(request.prompt))
            span.end(request.at(request.e2e))

    routes = {"/metrics": page, "/version": lambda: b'{"version": "0.30.0"}'}
    serve(
        args.uds or ("127.0.0.1", args.port),
        "INFO 08-01 12:00:00 [api_server.py:1] Starting vLLM server",
        routes,
        finish,
    )


if __name__ == "__main__":
    main(sys.argv[1:])
