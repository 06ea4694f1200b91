#include "cuda/intercept/event_reader.h"

#include <algorithm>

namespace gpuprof::cuda {
namespace {

constexpr uint64_t kReadInterval = 100 * kMillisecond;
constexpr uint64_t kReadingsAMemoryMap = 10;
constexpr size_t kMaxNumberedStreams = 64;
constexpr int kMostWaitsAtExit = 8;
// What was launched while CUPTI counted the calls is in no log, and may stay queued for this long.
constexpr uint64_t kUnloggedWorkLasts = 2 * kSecond;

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

bool EventReader::start(double instrumented_share) {
  instrumented_share_ = instrumented_share;
  return worker_.start("gpuprof-events", kReadInterval, [this](bool last) { tick(last); });
}

void EventReader::finish(uint64_t timeout_ns) {
  // On a starved host the reader can be seconds behind, and the last calls would be lost.
  uint64_t progress = reader_progress;
  for (int waits = 1; !worker_.finish(timeout_ns); waits++) {
    const uint64_t before = std::exchange(progress, reader_progress);
    if (progress == before || waits == kMostWaitsAtExit) return reading_.give_up();
  }
}

void EventReader::tick(bool last) {
  reading_.begin();
  {
    const std::lock_guard<std::mutex> lock(settling_);
    if (watching_.traced == kAllTraced) unlogged_work_until_ = now_ns() + kUnloggedWorkLasts;
    gather_fast_paths();
    for (size_t i = 0; i < watching_.contexts.size(); i++) settle(i, last);
    allocate_samples();
    publish_progress();
    // The driver has no count until it has started, and is not asked before it has a context.
    if (devices_ == 0 && watching_.contexts.size() != 0) watching_.driver.cuDeviceGetCount(&devices_);
    watching_.fast_paths.set_one_context(devices_ == 1 && !watching_.several_contexts);
  }
  // Memory can also go by calls that we do not see, such as the trimming of a pool.
  if (++readings_ % kReadingsAMemoryMap == 0) watching_.device_memory.forget();
  // Apart from the contexts, since there may be none that could be followed.
  if (const uint64_t unseen = watching_.unseen.exchange(0); unseen != 0) {
    missed_work_ = true;
    Profile::Batch(watching_.profile).records().dropped += unseen;
  }
  reading_.end();
}

void EventReader::gather_fast_paths() {
  gathered_at_ = now_ns();
  watching_.fast_paths.take_logged([this](const FastPaths::Taken& taken) { gather(taken); });
  gather_step_ends();
}

void EventReader::gather_step_ends() {
  const size_t contexts = watching_.contexts.size();
  if (contexts == 0) return;
  marks_.clear();
  step_marks::take(marks_taken_, marks_);
  std::vector<Span> waits = watching_.profile.waits().stretches_in({waits_taken_until_, gathered_at_});
  waits_taken_until_ = gathered_at_;
  // One that is under way is taken whole when it has ended.
  if (!waits.empty() && waits.back().end == gathered_at_) {
    waits_taken_until_ = waits.back().start;
    waits.pop_back();
  }
  Profile::Batch batch(watching_.profile);
  for (size_t i = 0; i < contexts; i++) {
    StepFinder& steps = batch.steps(i, watching_.contexts[i].device);
    for (const step_marks::Entry& mark : marks_) steps.expect(mark);
    for (const Span& wait : waits) steps.expect_wait(wait);
  }
}

void EventReader::gather(const FastPaths::Taken& taken) {
  const FastPath::Call& call = taken.call;
  const bool copy = call.wait == GPUPROF_WAIT_COPY;
  if (call.wait != FastPath::kNoWait && (!copy || taken.span.length() >= HostWaits::kBlockingCopyNs)) {
    watching_.profile.waits().add(static_cast<gpuprof_wait_kind>(call.wait), taken.span, taken.reported_until,
                                  taken.has_ended);
  }
  for (size_t i = 0; !taken.has_ended && taken.span.length() > kReadInterval && i < watching_.contexts.size(); i++) {
    if (queues_[i]) queues_[i]->note_wait_under_way(taken.span.start);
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
  work.waited = call.wait != FastPath::kNoWait && !copy;
  work.thread = taken.thread;
  work.range = call.range;
  if (copy) work.note_copy(call.shape->subject->transfer_kind, call.bytes);
  if (work.waited) work.shape = nullptr;
  try {
    if (context.admit(work)) taken_[context.index].push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    context.lost++;  // The rest of the log must still be taken, and only once.
  }
}

void EventReader::allocate_samples() {
  const auto works = [](const std::unique_ptr<StreamQueues>& queues) {
    return queues && queues->sampler().has_fresh_launches();
  };
  const auto working = static_cast<double>(std::count_if(queues_.begin(), queues_.end(), works));
  for (const std::unique_ptr<StreamQueues>& queues : queues_) {
    if (works(queues)) queues->sampler().allocate(1 / working);
  }
}

void EventReader::settle(size_t index, bool everything) {
  Context& context = watching_.contexts[index];
  const Driver& driver = watching_.driver;
  if (!queues_[index]) queues_[index] = std::make_unique<StreamQueues>(driver);
  StreamQueues& queues = *queues_[index];
  std::vector<Handle>& spare = output_.spare;
  Handle handle = nullptr;
  // Running out of memory may have left some.
  logged_.clear();
  traced_.clear();
  output_.settled.clear();
  output_.works = 0;
  spare.clear();
  {
    const std::lock_guard<std::mutex> lock(context.mutex);
    logged_.swap(context.log);
    traced_.swap(context.traced_log);
    handle = everything ? context.handle.exchange(nullptr) : context.handle.load();
    if (everything) {
      context.life++;
      context.events = 0;
      spare.swap(context.spare_events);
    }
  }
  std::vector<Work>& taken = taken_[index];
  taken.insert(taken.end(), std::make_move_iterator(logged_.begin()), std::make_move_iterator(logged_.end()));
  taken.insert(taken.end(), std::make_move_iterator(traced_.begin()), std::make_move_iterator(traced_.end()));
  issue(index, everything);
  queues.set_all_held(context.streams_wait_for_each_other() || gathered_at_ < unlogged_work_until_);
  if (everything || queues.has_work()) {
    const InContext inside(driver, handle);
    queues.settle(everything, output_);
    for (; everything && !spare.empty(); spare.pop_back()) driver.cuEventDestroy_v2(spare.back());
  }

  context.unsettled -= output_.works;
  Tally tally;
  {
    const std::lock_guard<std::mutex> lock(context.mutex);
    context.spare_events.insert(context.spare_events.end(), spare.begin(), spare.end());
    tally = take_tally(context);
  }
  account_settled(index, tally);
  output_.settled.clear();  // With no lock of the profile's, since an instrumented graph's last events may go here.
}

// Before any call into the driver, which may not return in a hang.
void EventReader::issue(size_t index, bool everything) {
  const uint32_t device = watching_.contexts[index].device;
  std::vector<Work>& taken = taken_[index];
  sort_by_submission(taken);
  // A later one waits, since some that came before it may still be in a fast path.
  const auto later = std::find_if(taken.begin(), taken.end(),
                                  [&](const Work& work) { return !everything && work.submitted > gathered_at_; });
  {
    Profile::Batch batch(watching_.profile);
    StepFinder& steps = batch.steps(index, device);
    std::for_each(taken.begin(), later, [&](Work& work) {
      work.position = {account_issue(work, device, steps, batch), number_of(work.stream.handle)};
    });
    steps.reach(gathered_at_, everything);
  }
  std::for_each(taken.begin(), later, [&](Work& work) {
    if (!work.is_left_to_cupti()) return queues_[index]->add(std::move(work));
    if (work.shape == nullptr) return;
    work.take_stack_of_shape();
    output_.settled.push_back({work.shape, {}, {}, work.traced, nullptr, work.origin(), work.position});
  });
  taken.erase(taken.begin(), later);
}

void EventReader::account_settled(size_t index, const Tally& tally) {
  const uint32_t device = watching_.contexts[index].device;
  std::vector<Settled>& settled = output_.settled;
  std::vector<Settled>& undecided = undecided_[index];
  settled.insert(settled.begin(), std::make_move_iterator(undecided.begin()), std::make_move_iterator(undecided.end()));
  undecided.clear();
  Profile::Batch batch(watching_.profile);
  StepFinder& steps = batch.steps(index, device);
  if (const StepNumber open = steps.open_step(); steps.is_undecided(open)) {
    const auto first = std::stable_partition(settled.begin(), settled.end(),
                                             [&](const Settled& each) { return each.position.step != open; });
    undecided.assign(std::make_move_iterator(first), std::make_move_iterator(settled.end()));
    settled.erase(first, settled.end());
  }
  account(tally, device, batch);
  account(settled, device, instrumented_share_, steps, batch);
}

// In the order of their first use. Those beyond the limit share the last number.
uint16_t EventReader::number_of(Handle stream) {
  const auto known = std::find(streams_.begin(), streams_.end(), stream) - streams_.begin();
  if (static_cast<size_t>(known) == streams_.size() && streams_.size() < kMaxNumberedStreams)
    streams_.push_back(stream);
  return static_cast<uint16_t>(known);
}

void EventReader::publish_progress() {
  const bool follows_ends = watching_.traced != kAllTraced;
  // CUPTI's records come a little after the work.
  const uint64_t gathered = gathered_at_ - (watching_.traced || gathered_at_ < unlogged_work_until_ ? kSecond / 2 : 0);
  std::map<uint32_t, uint64_t> settled;
  Profile::Batch batch(watching_.profile);
  for (size_t i = 0; i < queues_.size() && queues_[i]; i++) {
    const uint32_t device = watching_.contexts[i].device;
    const auto [entry, is_first] = settled.try_emplace(device, gathered);
    if (gpuprof_progress& progress = batch.progress(device); is_first) {
      progress.flags = follows_ends ? GPUPROF_PROGRESS_FOLLOWS_ENDS : 0;
      progress.unfinished = progress.oldest_ns = 0;
      progress.oldest = {};
      if (follows_ends) progress.collective = {};
    }
    entry->second = std::min(entry->second, queues_[i]->unsettled_since());
    if (!undecided_[i].empty()) entry->second = std::min(entry->second, batch.steps(i, device).open_since());
    batch.idle().set_settled(device, entry->second);
    if (const Backlog::Summary backlog = queues_[i]->backlog().take_summary(); follows_ends)
      account(backlog, device, batch);
  }
}

void EventReader::leave_contexts(const ContextEnd& end) {
  watching_.graphs.end_epoch();
  watching_.graphs.drop_instrumented();
  const std::lock_guard<std::mutex> lock(settling_);
  gather_fast_paths();
  for (size_t i = 0; i < watching_.contexts.size(); i++) {
    const Context& context = watching_.contexts[i];
    const bool on_device = end.device == ContextEnd::kAnyDevice || static_cast<int>(context.device) == end.device;
    if (context.handle != nullptr && (end.context == nullptr ? on_device : end.context == context.handle))
      settle(i, true);
  }
  watching_.forget_functions();
}

}  // namespace gpuprof::cuda
