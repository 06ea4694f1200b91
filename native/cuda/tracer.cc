#include "cuda/tracer.h"

#include "core/attached.h"
#include "core/text.h"
#include "cuda/driver/devices.h"

namespace gpuprof::cuda {
namespace {

constexpr uint64_t kTimerInterval = 200 * kMillisecond;
constexpr uint64_t kExitLimit = kSecond;
// An instrumented graph takes the host a microsecond a node to launch, and ten to build.
constexpr double kSampledPercent = 0.1;

void lend_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  Buffers::Buffer lent;
  Attached<Tracer>::with([&](Tracer& tracer) { lent = tracer.timer().on_buffer_request(); });
  *buffer = lent.data;
  *size = lent.size;
  *max_records = 0;
}

void take_buffer(Handle /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t used) {
  Attached<Tracer>::with([&](Tracer& tracer) { tracer.timer().on_buffer_complete(buffer, used); });
}

bool asks_for_full_mode() {
  const std::string_view mode = variable("GPUPROF_CUDA_TRACE");
  return mode.empty() ? variable("GPUPROF_CUDA_GRAPH_TRACE") == "node" : mode == "full";
}

}  // namespace

Tracer::Tracer(void* driver)
    : driver_library_(driver), full_(asks_for_full_mode()), timer_(session_, watching_, {lend_buffer, take_buffer}) {}

void Tracer::start() {
  session_.set_awaits_devices(true);
  unavailable_ = attach();
  if (unavailable_.empty() && can_estimate_) guarded([&] { watch_host(); });
  watching_calls_ = unavailable_.empty() && no_hooks_.empty();
  session_.start([this](gpuprof_header& header) { describe(header); });
}

std::string Tracer::attach() {
  Driver& driver = watching_.driver;
  if (std::string problem = driver.bind(driver_library_); !problem.empty()) return problem;
  if (!full_ && !driver.has_newer_functions)
    return "light mode needs a driver for CUDA 12.4 or later; use --trace full";
  no_hooks_ = interception_.install(driver, all_hooks());
  if (!full_ && !no_hooks_.empty()) return no_hooks_ + ", and leaves it alone; use --trace full, or a newer gpuprof";
  can_estimate_ = no_hooks_.empty() && driver.has_newer_functions;
  timer_.set_can_estimate(can_estimate_);

  const std::string_view blocking = variable("CUDA_LAUNCH_BLOCKING");
  watching_.times_kernels = blocking.empty() || blocking == "0";
  if (variable("GPUPROF_CUDA_GRAPH_TRACE") == "graph") graph_mode_ = GPUPROF_GRAPH_WHOLE;
  const double percent = number_variable("GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT", 0.001, 100, kSampledPercent);
  const double instrumented_share = graph_mode_ == GPUPROF_GRAPH_AUTO && watching_.times_kernels ? percent / 100 : 0;
  watching_.graphs.set_sampled_share(instrumented_share);

  if (full_) no_cupti_ = timer_.begin(kAllTraced).value_or("the driver was busy");
  if (!no_cupti_.empty() && !can_estimate_) return no_cupti_;
  const bool started = reader_.start(instrumented_share) &&
                       timer_worker_.start("gpuprof-trace", kTimerInterval, [this](bool last) { tick_timer(last); });
  return started ? "" : "no thread could be started to read events and records";
}

void Tracer::watch_host() {
  const bool stacks = variable("GPUPROF_STACKS") != "off";
  const host::Python::Symbols symbols = host::Python::find_symbols();
  if (stacks) {
    watching_.python = host::Python(symbols);
    watching_.call_sites.enable();
    no_stacks_ = watching_.python.problem();
  }
  const auto read_fast_path = [](const void* fast_path) {
    const auto& path = *static_cast<const FastPath*>(fast_path);
    return host::Sampler::FastCalls{path.calls(), path.call_under_way()};
  };
  samples_host_ = sampler_.start(read_fast_path, symbols.runtime != 0);
}

void Tracer::finish() {
  sampler_.finish();
  watching_.background_builder.finish(kExitLimit);
  if (!timer_worker_.finish(2 * kExitLimit) && timer_.began_at() != 0) timer_.give_up_waiting();
  reader_.finish(kExitLimit);
  session_.finish();
}

void Tracer::tick_timer(bool last) {
  // The first tick comes while cuInit is still running. A short program may be over before the second.
  for (int tries = 0; session_.awaits_devices() && tries < 40; tries++) {
    session_.set_awaits_devices(!identify_devices(watching_.driver, session_.profile()));
    if (!session_.awaits_devices() || last) break;
    usleep(5000);
  }
  if (session_.awaits_devices() && !last) return;
  if (!full_) window_.tick(last);
  timer_.tick(last);
}

std::string Tracer::impairment() const {
  if (reader_.stuck()) return "the driver has not answered for a while, so recent kernels are missing";
  if (std::string problem = timer_.impairment(); !problem.empty()) return problem;
  if (has_second_driver_) return "the process has started a second CUDA driver, whose work is not seen";
  if (full_ && !timer_.is_on()) {
    const std::string reason = no_cupti_.empty() ? timer_.stopped_because() : no_cupti_;
    return estimates() ? "times are estimates, as in light mode, because " + reason
                       : "recording has ended for good, because " + reason + "; later work is missing";
  }
  if (!no_hooks_.empty()) {
    return no_hooks_ + ", so host waits and replays are not seen, and a graph with conditional nodes can crash CUPTI";
  }
  return estimates() ? impairment_of_estimates() : "";
}

std::string Tracer::impairment_of_estimates() const {
  if (std::string gap = interception_.gap(); !gap.empty())
    return gap + ", and those calls may pass unseen; use --trace full";
  if (reader_.has_missed_work())
    return "some launches or copies ran in a context that could not be followed, and count as dropped";
  if (!watching_.times_kernels)
    return "CUDA_LAUNCH_BLOCKING is set, so events cannot time kernels or graphs; use --trace full";
  if (const Result failure = watching_.padding.failure(); failure != kSuccess) {
    return "the driver cannot compile PTX (error " + std::to_string(failure) + "), so short kernels have no time " +
           "while the GPU waits for the host; install libnvidia-ptxjitcompiler, or use --trace full";
  }
  return "";
}

void Tracer::describe(gpuprof_header& header) const {
  const std::string reason = unavailable_.empty() ? impairment() : unavailable_;
  Session::set_state(header, !unavailable_.empty(), reason);
  Session::set_held_up(header, reader_.stuck() || timer_.records_are_held_up());
  const bool light = !full_ || estimates();
  header.trace_mode = light ? GPUPROF_TRACE_LIGHT : GPUPROF_TRACE_FULL;
  header.graph_mode = light ? graph_mode_ : GPUPROF_GRAPH_NODE;
  if (!no_hooks_.empty()) header.waits_until_ns = header.start_ns;
  header.stacks.read = watching_.stack_counts.read;
  header.stacks.torn = watching_.stack_counts.torn;
  header.stacks.samples_idle = samples_host_ ? 1 : 0;
  set_text(header.stacks.reason, no_stacks_);
  timer_.describe(header);
  if (!full_) window_.describe(header);
}

}  // namespace gpuprof::cuda
