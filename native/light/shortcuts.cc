#include "light/shortcuts.h"

#include <unistd.h>

#include <utility>

namespace gpuprof::light {
namespace {

constexpr uint32_t kLaunchesAClaim = 64;

}  // namespace

void Shortcut::remember(Key key, uint32_t generation, Shape& shape, cuda::Stream stream, uint32_t context_life) {
  if (current_context_(&key.current) != kSuccess) return;
  const auto is_live = [&](const Known& known) { return known.generation == this->generation(known.key); };
  Known* chosen = &known_[key.slot(0)];
  for (size_t probe = 1; probe < kProbes && !(chosen->key == key); probe++) {
    Known& other = known_[key.slot(probe)];
    if (other.key == key || (is_live(*chosen) && !is_live(other))) chosen = &other;
  }
  *chosen = {key, generation, context_life, &shape, stream.life};
}

// A key rather than a thread_local object, whose first use would take the loader's lock.
Shortcuts::Shortcuts(const Driver& driver)
    : driver_(driver), has_key_(pthread_key_create(&thread_end_, [](void* /*shortcut*/) { release(); }) == 0) {}

void Shortcuts::release() {
  Shortcut* own = std::exchange(Trail::of_thread().shortcut, nullptr);
  own->under_way_ = Shortcut::kNothing;
  own->claimed_ = false;
}

void Shortcuts::note_full_path() {
  thread_local uint32_t launches = 0;
  if (!has_key_ || ++launches % kLaunchesAClaim != 0) return;
  Shortcut* own = Trail::of_thread().shortcut = claim();
  if (own != nullptr && pthread_setspecific(thread_end_, own) != 0) release();
}

Shortcut* Shortcuts::claim() {
  const std::lock_guard<std::mutex> lock(mutex_);
  size_t at = 0;
  while (at < size_ && entries_[at]->claimed_) at++;
  if (at == kMax) return nullptr;
  if (at == size_) {
    entries_[at] = std::make_unique<Shortcut>(driver_);
    size_++;
  }
  entries_[at]->claimed_ = true;
  entries_[at]->forget();
  return entries_[at].get();
}

void Shortcuts::forget() {
  for (size_t i = 0; i < size_; i++) entries_[i]->forget();
}

bool Shortcuts::recall_replays() {
  bool quiet = true;
  for (size_t i = 0; i < size_; i++) {
    entries_[i]->forget_replays();
    quiet = quiet && !entries_[i]->replaying();
  }
  return quiet;
}

void Shortcuts::end_replays() {
  takes_replays_ = false;
  for (int waited = 0; !recall_replays() && waited < 500; waited++) usleep(1000);
}

}  // namespace gpuprof::light
