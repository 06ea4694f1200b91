"""A stand-in for TensorRT-LLM's server."""

from prometheus_client import Gauge
from standin_server import Metrics, Request, new_tracer, page, serve

from tensorrt_llm.llmapi.llm_args import LlmArgs


def start_iteration_stats_collector(labels: dict[str, str]) -> None:
    Gauge("trtllm_kv_cache_utilization", "KV use", list(labels)).labels(**labels).set(0.25)


def run(model: str, port: int, args: LlmArgs, traces_endpoint: str | None) -> None:
    tracer = traces_endpoint and new_tracer(traces_endpoint, "trt.llm", force_insecure=False)
    labels = {"model_name": model, "engine_type": "pytorch"}
    metrics = Metrics("trtllm_", "num_requests_running", labels)
    if args.enable_iter_perf_stats:
        start_iteration_stats_collector(labels)

    def finish(request: Request) -> None:
        metrics.observe(request)
        if tracer and args.return_perf_metrics:
            span = tracer.start_span("llm_request", start_time=request.start_ns, attributes=request.attributes())
            span.set_attribute("gen_ai.latency.time_in_queue", request.queue)
            span.set_attribute("gen_ai.response.finish_reasons", '["length"]')
            span.end(request.at(request.e2e))

    routes = {"/version": lambda: b'{"version": "1.3.0"}'}
    if args.return_perf_metrics:
        routes["/prometheus/metrics"] = page
    serve(("127.0.0.1", port), "INFO:     Uvicorn running", routes, finish)
