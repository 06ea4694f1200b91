#include "probes/image.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>

#include "core/clock.h"
#include "core/text.h"

namespace gpuprof::probes {
namespace {

static_assert(sizeof(gpuprof_probes_header) % 64 == 0 && sizeof(gpuprof_probe) % 64 == 0, "cells begin a cache line");

uint64_t load(const uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }
void store(uint64_t& word, uint64_t value) { __atomic_store_n(&word, value, __ATOMIC_RELEASE); }

int sealed_file(size_t size) {
  // Growing it past this limit would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) return -1;
  const int file = static_cast<int>(syscall(SYS_memfd_create, "gpuprof-probes", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (file < 0) return -1;
  if (ftruncate(file, static_cast<off_t>(size)) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0) {
    return file;
  }
  close(file);
  return -1;
}

}  // namespace

bool Image::renew(int& descriptor) {
  descriptor = sealed_file(sizeof(Memory));
  void* mapped = mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE,
                      descriptor >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, descriptor, 0);
  if (mapped == MAP_FAILED) return false;
  auto* fresh = static_cast<Memory*>(mapped);
  gpuprof_probes_header& header = fresh->header;
  header.magic = GPUPROF_PROBES_MAGIC;
  header.version = GPUPROF_PROBES_VERSION;
  header.start_ns = read_clock(CLOCK_REALTIME);
  header.pid = static_cast<uint64_t>(getpid());
  if (memory_ == nullptr) {
    memory_ = fresh;
    return true;
  }
  header.inherited = 1;
  header.probes = probes_;
  header.cells = cells_;
  memcpy(header.ranks, memory_->header.ranks, sizeof header.ranks);
  memcpy(fresh->probes, memory_->probes, probes_ * sizeof(gpuprof_probe));
  return mremap(fresh, sizeof(Memory), sizeof(Memory), MREMAP_MAYMOVE | MREMAP_FIXED, memory_) != MAP_FAILED;
}

uint64_t* Image::add(const gpuprof_probe& probe) {
  if (probes_ == GPUPROF_MAX_PROBES || cells_ + cells_of(probe.kind) > GPUPROF_MAX_PROBE_CELLS) return nullptr;
  uint64_t* cells = memory_->cells + cells_;
  memory_->probes[probes_] = probe;
  store(memory_->header.cells, cells_ += cells_of(probe.kind));
  store(memory_->header.probes, ++probes_);
  return cells;
}

void Image::set_ranks(std::string_view lines) { set_text(memory_->header.ranks, lines); }

void Image::count_refusal() { gpuprof_increase_(&memory_->header.refused, 1); }

void Image::add_problem(std::string_view text) {
  gpuprof_probes_header& header = memory_->header;
  const uint64_t count = load(header.problems);
  text = text.substr(0, sizeof *header.problem - 1);
  if (count >= GPUPROF_PROBE_PROBLEMS || std::count(header.problem, header.problem + count, text) != 0) return;
  set_text(header.problem[count], text);
  store(header.problems, count + 1);
}

bool Image::copy(std::vector<uint64_t>& file) const {
  const gpuprof_probes_header& live = memory_->header;
  gpuprof_probes_header header{};
  memcpy(&header, &live, offsetof(gpuprof_probes_header, probes));
  memcpy(header.ranks, live.ranks, sizeof header.ranks);
  header.inherited = live.inherited;
  header.copied_ns = read_clock(CLOCK_REALTIME);
  // The bounds are for a workload that has written where it should not.
  header.probes = std::min<uint64_t>(load(live.probes), GPUPROF_MAX_PROBES);
  header.cells = std::min<uint64_t>(load(live.cells), GPUPROF_MAX_PROBE_CELLS);
  header.problems = std::min<uint64_t>(load(live.problems), GPUPROF_PROBE_PROBLEMS);
  header.refused = load(live.refused);
  memcpy(header.problem, live.problem, header.problems * sizeof *header.problem);

  constexpr size_t kHeaderWords = sizeof header / sizeof(uint64_t);
  const size_t first_cell = kHeaderWords + header.probes * (sizeof(gpuprof_probe) / sizeof(uint64_t));
  file.resize(first_cell + header.cells);
  uint64_t anything = header.problems;
  for (size_t i = header.cells; i-- > 0;) anything |= file[first_cell + i] = load(memory_->cells[i]);
  if (header.inherited != 0 && anything == 0) return false;
  memcpy(file.data(), &header, sizeof header);
  memcpy(file.data() + kHeaderWords, memory_->probes, header.probes * sizeof(gpuprof_probe));

  uint64_t sum = 0;
  for (const uint64_t word : file) {
    sum =
        ((sum << GPUPROF_CHECKSUM_ROTATION | sum >> (64 - GPUPROF_CHECKSUM_ROTATION)) ^ word) * GPUPROF_CHECKSUM_FACTOR;
  }
  file[offsetof(gpuprof_probes_header, checksum) / sizeof sum] = sum;
  return true;
}

}  // namespace gpuprof::probes
