#include "light/tracer.h"

#include <algorithm>

#include "core/attached.h"
#include "core/text.h"
#include "cuda/buffer_callbacks.h"
#include "cuda/devices.h"
#include "light/fold.h"

namespace gpuprof::light {
namespace {

constexpr uint64_t kReadInterval = 100 * kMillisecond;
constexpr uint64_t kReadingsAMemoryMap = 10;
constexpr uint64_t kSpellInterval = 200 * kMillisecond;
constexpr uint64_t kExitLimit = kSecond;
constexpr int kMostWaitsAtExit = 8;
// A twin takes the host a microsecond a node to launch, and ten to build.
constexpr double kSampledPercent = 0.1;

// Each thread's log is in order already, and one mostly holds nearly all, so merging those runs beats a general sort.
void sort_by_submission(std::vector<Work>& works) {
  constexpr int kFewRuns = 6;
  const auto earlier = [](const Work& a, const Work& b) { return a.submitted < b.submitted; };
  auto sorted = std::is_sorted_until(works.begin(), works.end(), earlier);
  for (int runs = 1; sorted != works.end(); runs++) {
    auto next = std::is_sorted_until(sorted, works.end(), earlier);
    if (runs == kFewRuns) std::stable_sort(sorted, next = works.end(), earlier);
    std::inplace_merge(works.begin(), sorted, next, earlier);
    sorted = next;
  }
}

}  // namespace

Tracer::Tracer() : spell_(session_, watching_, cuda::lend_buffer<Tracer>, cuda::take_buffer<Tracer>) {}

void Tracer::start() {
  unavailable_ = watching_.driver.bind_real();
  shadowed_driver_ = shadowed_driver();
  const std::string_view blocking = variable("CUDA_LAUNCH_BLOCKING");
  watching_.times_kernels = blocking.empty() || blocking == "0";
  const double percent = number_variable("GPUPROF_CUDA_GRAPH_SAMPLE_PERCENT", 0.001, 100, kSampledPercent);
  if (variable("GPUPROF_CUDA_GRAPH_TRACE") == "graph") graph_mode_ = GPUPROF_GRAPH_WHOLE;
  const bool samples = graph_mode_ == GPUPROF_GRAPH_AUTO && watching_.times_kernels;
  twin_share_ = samples ? percent / 100 : 0;
  watching_.graphs.set_tracing({true, twin_share_, &marking_});
  if (unavailable_.empty() && !reader_.start("gpuprof-events", kReadInterval, [this](bool last) { tick(last); })) {
    unavailable_ = "no thread could be started to read events";
  }
  if (unavailable_.empty())
    spell_worker_.start("gpuprof-trace", kSpellInterval, [this](bool last) { tick_spell(last); });
  watching_calls_ = unavailable_.empty();
  session_.start([this](gpuprof_header& header) { describe(header); });
}

void Tracer::finish() {
  watching_.twin_builder.finish(kExitLimit);
  if (!spell_worker_.finish(kExitLimit) && spell_.has_begun()) tracing_.give_up();
  // On a starved host the reader can be seconds behind, and the last calls would be lost.
  uint64_t progress = reader_progress;
  for (int waits = 1; !reader_.finish(kExitLimit); waits++) {
    const uint64_t before = std::exchange(progress, reader_progress);
    if (progress != before && waits < kMostWaitsAtExit) continue;
    reading_.give_up();
    break;
  }
  session_.finish();
}

void Tracer::tick_spell(bool last) {
  tracing_.begin();
  spell_.tick(last);
  tracing_.end();
}

void Tracer::tick(bool last) {
  reading_.begin();
  {
    const std::lock_guard<std::mutex> lock(settling_);
    if (!devices_identified_) devices_identified_ = cuda::identify_devices(watching_.driver, session_.profile());
    gather_shortcuts();
    for (size_t i = 0; i < watching_.contexts.size(); i++) settle(i, last);
    allocate_samples();
    if (int devices = 0; watching_.driver.cuDeviceGetCount(&devices) == kSuccess) {
      watching_.shortcuts.set_one_context(devices == 1 && !watching_.several_contexts);
    }
  }
  // Memory can also go by calls that we do not see, such as the trimming of a pool.
  if (++readings_ % kReadingsAMemoryMap == 0) watching_.device_memory.forget();
  // Apart from the contexts, since there may be none that could be followed.
  const uint64_t unseen = watching_.unseen.exchange(0);
  if (unseen != 0) missed_work_ = true;
  if (const uint64_t lost = unseen + watching_.graphs.take_lost(); lost != 0) {
    Profile::Batch(session_.profile()).records().dropped += lost;
  }
  reading_.end();
}

void Tracer::gather_shortcuts() {
  gathered_at_ = now_ns();
  watching_.shortcuts.take_logged([this](const Shortcuts::Taken& taken) { gather(taken); });
}

void Tracer::gather(const Shortcuts::Taken& taken) {
  const Shortcut::Call& call = taken.call;
  const bool copy = call.wait == GPUPROF_WAIT_COPY;
  if (call.wait != Shortcut::kNoWait && (!copy || taken.span.length() >= HostWaits::kBlockingCopyNs)) {
    session_.profile().waits().add(static_cast<gpuprof_wait_kind>(call.wait), taken.span, taken.reported_until,
                                   taken.has_ended);
  }
  for (size_t i = 0; !taken.has_ended && taken.span.length() > kReadInterval && i < watching_.contexts.size(); i++) {
    if (lanes_[i]) lanes_[i]->note_wait_under_way(taken.span.start);
  }
  if (call.shape == nullptr) return;
  Context& context = *call.shape->context;
  if (call.bytes != 0) {
    Transfers& all = context.taken_transfers;
    const uint32_t kind = call.shape->subject->transfer_kind;
    Transfers::Count& count = copy ? all.copies[kind] : all.memsets[kind];
    count = {count.calls + 1, count.bytes + call.bytes};
  }
  Work work{copy ? taken.span.start : taken.span.end, copy ? 0 : taken.span.length(), call.stream, call.shape, nullptr};
  work.waited = call.wait != Shortcut::kNoWait && !copy;
  work.thread = taken.thread;
  if (work.waited) work.shape = nullptr;
  try {
    if (context.admit(work)) taken_[context.index].push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    context.lost++;  // The rest of the log must still be taken, and only once.
  }
}

void Tracer::allocate_samples() {
  const auto works = [](const std::unique_ptr<Lanes>& lanes) { return lanes && lanes->sampler().has_fresh_launches(); };
  const auto working = static_cast<double>(std::count_if(lanes_.begin(), lanes_.end(), works));
  for (const std::unique_ptr<Lanes>& lanes : lanes_) {
    if (works(lanes)) lanes->sampler().allocate(1 / working);
  }
}

void Tracer::settle(size_t index, bool everything) {
  Context& context = watching_.contexts[index];
  const Driver& driver = watching_.driver;
  if (!lanes_[index]) lanes_[index] = std::make_unique<Lanes>(driver);
  Lanes& lanes = *lanes_[index];
  std::vector<Handle>& spare = output_.spare;
  Handle handle = nullptr;
  // Running out of memory may have left some.
  logged_.clear();
  output_.settled.clear();
  output_.works = 0;
  spare.clear();
  {
    const std::lock_guard<std::mutex> lock(context.mutex);
    logged_.swap(context.log);
    handle = everything ? context.handle.exchange(nullptr) : context.handle.load();
    if (everything) {
      context.life++;
      context.events = 0;
      spare.swap(context.spare_events);
    }
  }
  std::vector<Work>& taken = taken_[index];
  taken.insert(taken.end(), std::make_move_iterator(logged_.begin()), std::make_move_iterator(logged_.end()));
  sort_by_submission(taken);
  // A later one waits, since some that came before it may still be in a shortcut.
  auto later = taken.begin();
  for (; later != taken.end() && (everything || later->submitted <= gathered_at_); ++later)
    lanes.add(std::move(*later));
  taken.erase(taken.begin(), later);
  if (context.streams_wait_for_each_other()) lanes.set_streams_wait_for_each_other();
  if (everything || lanes.has_work()) {
    const InContext inside(driver, handle);
    lanes.settle(everything, output_);
    for (; everything && !spare.empty(); spare.pop_back()) driver.cuEventDestroy_v2(spare.back());
  }

  context.unsettled -= output_.works;
  Tally tally;
  {
    const std::lock_guard<std::mutex> lock(context.mutex);
    context.spare_events.insert(context.spare_events.end(), spare.begin(), spare.end());
    tally = take_tally(context);
  }
  {
    Profile::Batch batch(session_.profile());
    fold(tally, context.device, batch);
    fold(output_.settled, context.device, twin_share_, batch);
  }
  output_.settled.clear();  // With no lock of the profile's, since a twin's last events may go here.
}

void Tracer::leave_contexts(const ContextEnd& end) {
  ChangeWatch(watching_, change(cuda::Call::kEndContext, nullptr)).before();
  const std::lock_guard<std::mutex> lock(settling_);
  gather_shortcuts();
  for (size_t i = 0; i < watching_.contexts.size(); i++) {
    const Context& context = watching_.contexts[i];
    const bool on_device = end.device == ContextEnd::kAnyDevice || static_cast<int>(context.device) == end.device;
    if (context.handle != nullptr && (end.context == nullptr ? on_device : end.context == context.handle))
      settle(i, true);
  }
  forget_functions();
}

void Tracer::forget_functions() {
  watching_.graphs.end_epoch();
  watching_.device_memory.forget();
  for (size_t i = 0; i < watching_.contexts.size(); i++) {
    const std::lock_guard<std::mutex> lock(watching_.contexts[i].mutex);
    watching_.contexts[i].shapes.forget_handles();
  }
  watching_.shortcuts.forget();
}

std::string Tracer::impairment() const {
  if (reading_.stuck()) return "the driver has not answered for a while, so recent kernels are missing";
  if (tracing_.stuck() && spell_.has_begun()) {
    return "CUPTI has not returned from a call for gpuprof trace, so recent kernels may have calls and no time";
  }
  if (!shadowed_driver_.empty()) {
    return "this process would have loaded " + shadowed_driver_ + ", but has the driver that gpuprof found; " +
           "set LD_LIBRARY_PATH before gpuprof starts, or use --trace full";
  }
  if (const char* name = unknown_variant_) {
    return std::string("the driver has a newer form of ") + name + " than light mode knows, and calls of it are " +
           "not seen; use --trace full";
  }
  if (missed_work_) return "some launches or copies ran in a context that could not be followed, and count as dropped";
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
  Session::set_held_up(header, reading_.stuck() || (tracing_.stuck() && watching_.traced));
  header.trace_mode = GPUPROF_TRACE_LIGHT;
  header.graph_mode = graph_mode_;
  spell_.describe(header);
}

}  // namespace gpuprof::light
