#include "cuda/intercept/fast_paths.h"

#include <algorithm>
#include <utility>

#include "core/host_waits.h"

namespace gpuprof::cuda {
namespace {

constexpr uint32_t kLaunchesAClaim = 64;

}  // namespace

uint16_t& FastPath::place_of(const Key& key) {
  const uint64_t sum = reinterpret_cast<uintptr_t>(key.code) + reinterpret_cast<uintptr_t>(key.stream) * 31 +
                       reinterpret_cast<uintptr_t>(key.previous) * 1021 +
                       (key.size + 1024UL * key.transfer_kind) * 8191;
  size_t at = place_in_table(sum, kIndexBits);
  while (index_[at] != 0 && !(known_[index_[at]].key == key)) at = (at + 1) % index_.capacity();
  return index_[at];
}

void FastPath::remember(Key key, uint32_t generation, Shape& shape, Stream stream, uint32_t context_life) {
  if (!find_context(key)) return;
  if (known_.full()) {
    std::fill_n(index_.begin(), index_.capacity(), 0);
    known_.resize(1);
    known_[0].next = last_ = 0;
  }
  uint16_t& at = place_of(key);
  if (at == 0) {
    at = static_cast<uint16_t>(known_.size());
    known_.push_back({});
  }
  known_[at] = {key, generation, &shape, stream.life, context_life, shape.threshold, known_[at].next};
  last_ = at;
}

// A key rather than a thread_local object, whose first use would take the loader's lock.
FastPaths::FastPaths(const Driver& driver)
    : driver_(driver), has_key_(pthread_key_create(&thread_end_, [](void* /*fast_path*/) { release(); }) == 0) {}

void FastPaths::release() {
  FastPath* own = std::exchange(ThreadHistory::of_thread().fast_path, nullptr);
  own->under_way_ = FastPath::kNothing;
  own->waiting_ = 0;
  own->claimed_ = false;
}

void FastPaths::note_full_path() {
  thread_local uint32_t launches = 0;
  if (!has_key_ || ++launches % kLaunchesAClaim != 0) return;
  FastPath* own = ThreadHistory::of_thread().fast_path = claim();
  if (own != nullptr && pthread_setspecific(thread_end_, own) != 0) release();
}

FastPath* FastPaths::claim() {
  const std::lock_guard<std::mutex> lock(mutex_);
  size_t at = 0;
  while (at < size_ && entries_[at]->claimed_) at++;
  if (at == kMax) return nullptr;
  if (at == size_) {
    entries_[at] = std::make_unique<FastPath>(driver_);
    size_++;
  }
  entries_[at]->claimed_ = true;
  entries_[at]->other_generation_++;
  entries_[at]->replay_generation_++;
  return entries_[at].get();
}

void FastPaths::forget() {
  for (size_t i = 0; i < size_; i++) entries_[i]->other_generation_++;
  recall_replays();
}

bool FastPaths::recall_replays(Handle exec) {
  bool quiet = true;
  for (size_t i = 0; i < size_; i++) {
    entries_[i]->replay_generation_++;
    quiet =
        quiet && (entries_[i]->under_way_ != FastPath::kGraph || (exec != nullptr && entries_[i]->replayed_ != exec));
  }
  return quiet;
}

void FastPaths::set_one_context(bool one) {
  for (size_t i = 0; i < size_; i++) {
    if (entries_[i]->one_context_ != one) entries_[i]->one_context_ = one;
  }
}

bool FastPaths::any_queueing() const {
  return std::any_of(entries_.begin(), entries_.begin() + size_, [](const std::unique_ptr<FastPath>& each) {
    const uint64_t waiting = each->waiting_;
    return each->under_way_ != FastPath::kNothing &&
           (waiting == 0 || (waiting & FastPath::kNoWait) == GPUPROF_WAIT_COPY);
  });
}

void FastPaths::take_logged(const std::function<void(const Taken&)>& visit) {
  const size_t count = size_;
  const uint64_t asked_at = now_ns();
  std::array<uint64_t, kMax> waiting{};
  std::array<uint64_t, kMax> written{};
  for (size_t i = 0; i < count; i++) {
    waiting[i] = entries_[i]->waiting_;
    written[i] = entries_[i]->written_;
  }
  scale_.advance(TickScale::read());
  for (size_t i = 0; i < count; i++) {
    FastPath& each = *entries_[i];
    // The scale changes a little each time, so a long wait keeps the start that it was first given.
    const auto taken = [&](const FastPath::Call& call, uint64_t end, bool has_ended) {
      if ((call.began | call.wait) == each.reported_wait_) {
        return Taken{
            call, {each.reported_.start, std::max(end, each.reported_.end)}, each.reported_.end, has_ended, &each};
      }
      const uint64_t start = call.wait == FastPath::kNoWait ? end : std::min(scale_.time_of(call.began), end);
      return Taken{call, {start, end}, start, has_ended, &each};
    };
    for (uint64_t at = each.taken_; at != written[i]; at++) {
      const FastPath::Call& call = each.log_[at % FastPath::kMaxLogged];
      Taken next = taken(call, scale_.time_of(call.ended), true);
      // A launch that was found under way may have been blocked since soon after the reading before.
      if (at == each.found_in_call_ && call.wait == FastPath::kNoWait) {
        next.span.start = std::min(std::max(each.last_end_, each.found_after_), next.span.end);
      }
      each.last_end_ = next.span.end;
      visit(next);
      if ((call.began | call.wait) == waiting[i]) waiting[i] = 0;
    }
    each.taken_.store(written[i], std::memory_order_release);
    if (each.under_way_ != FastPath::kNothing && std::exchange(each.found_in_call_, written[i]) != written[i]) {
      each.found_after_ = last_asked_at_;
    }
    if (waiting[i] == 0) continue;
    const auto kind = static_cast<uint8_t>(waiting[i] & FastPath::kNoWait);
    const Taken wait = taken({nullptr, {}, waiting[i] - kind, 0, 0, kind, kNoRange}, asked_at, false);
    if (wait.span.length() < HostWaits::kBlockingCopyNs) continue;
    visit(wait);
    each.reported_wait_ = waiting[i];
    each.reported_ = wait.span;
  }
  last_asked_at_ = asked_at;
}

}  // namespace gpuprof::cuda
