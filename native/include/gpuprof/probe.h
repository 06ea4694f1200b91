/* gpuprof probes: your own counters, gauges, histograms and profiles, from host code and from
 * inside CUDA and HIP kernels. Copy this file into your tree; link with -ldl before glibc 2.34.
 *
 *     gpuprof_add(gpuprof_counter("engine_steps"), 1);
 *     gpuprof_record(gpuprof_histogram("engine_step_nanoseconds"), elapsed);
 *
 * Under `gpuprof run` the values appear in /signals and OTLP. Otherwise, and if a registration
 * fails, a handle is null and recording into it does nothing. Define GPUPROF_DISABLE to compile
 * probes out. Everything here is thread-safe. Names that end in _ are private.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef GPUPROF_PROBE_H
#define GPUPROF_PROBE_H

#include <stdint.h>

#if defined(__linux__) && defined(__LP64__) && !defined(GPUPROF_DISABLE)
#define GPUPROF_ON_ 1
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#else
#define GPUPROF_ON_ 0
#endif

#ifdef __HIP__
#ifndef HIP_INCLUDE_HIP_HIP_RUNTIME_H
#include <hip/hip_runtime.h>
#endif
#define GPUPROF_ANYWHERE_ __host__ __device__
#else
#define GPUPROF_ANYWHERE_
#endif

#ifdef __cplusplus
#define GPUPROF_NULL_ nullptr
#define GPUPROF_AS_(type, value) static_cast<type>(value)
#define GPUPROF_POINTER_(type, value) reinterpret_cast<type>(value)
#else
#define GPUPROF_NULL_ ((void*)0)
#define GPUPROF_AS_(type, value) ((type)(value))
#define GPUPROF_POINTER_(type, value) ((type)(void*)(value))
#endif
#define GPUPROF_INLINE_ static inline __attribute__((unused))

/* ---- The ABI, version 1. It never changes: a later version gets another symbol, beside this one. ----
 *
 * The library named by GPUPROF_PROBE_LIBRARY exports one function, which returns an instrument's
 * cells, or null. For a GPU it also gives the length of a clock tick, in 1/65,536 ns. */
#define GPUPROF_ENTRY_ "gpuprof_probe_v1"
typedef uint64_t* (*gpuprof_entry_)(uint32_t request, const char* name, const char* tags, const char* frame,
                                    uint64_t* tick);

enum {
  /* A request is one of these, */
  GPUPROF_FINISH_ = 0,
  GPUPROF_COUNTER_ = 1,
  GPUPROF_GAUGE_ = 2,
  GPUPROF_HISTOGRAM_ = 3,
  GPUPROF_PROFILE_ = 4,
  /* plus, for the calling thread's GPU, one of these. */
  GPUPROF_CUDA_ = 0x100,
  GPUPROF_HIP_ = 0x200,

  /* The cells of an instrument, which begin as zeros. */
  GPUPROF_SUM_ = 0,       /* or a gauge's double */
  GPUPROF_SAMPLES_ = 1,   /* of a frame; 1 once a gauge is set */
  GPUPROF_MAX_ = 2,       /* of a histogram */
  GPUPROF_NOT_MIN_ = 3,   /* its minimum with every bit inverted */
  GPUPROF_NEGATIVE_ = 4,  /* how many values were left out for being 2^63 or more */
  GPUPROF_OWNER_ = 5,     /* on the host, the first thread to record */
  GPUPROF_OWNED_SUM_ = 6, /* the part of the sum that only that thread writes */
  GPUPROF_FIRST_BUCKET_ = 8,
  GPUPROF_BUCKETS_ = 960, /* 16 to each power of two */

  /* On a GPU blocks spread over copies of the first cells, which are followed by copies of the buckets. */
  GPUPROF_STRIPES_ = 64,
  GPUPROF_STRIPE_CELLS_ = 16,
  GPUPROF_STRIPED_CELLS_ = GPUPROF_STRIPES_ * GPUPROF_STRIPE_CELLS_,
  GPUPROF_BUCKET_STRIPES_ = 16,
  GPUPROF_TICK_SHIFT_ = 16
};

GPUPROF_INLINE_ GPUPROF_ANYWHERE_ uint64_t gpuprof_bucket_(uint64_t value) {
  const int shift = 59 - __builtin_clzll(value | 16);
  return 16 * GPUPROF_AS_(uint64_t, shift) + (value >> shift);
}

#if GPUPROF_ON_
GPUPROF_INLINE_ void* gpuprof_bind_(void* otherwise) {
  const int saved = errno;
  /* A setuid program must not load what its caller names, and a static one cannot load it safely. */
  const char* path = getauxval(AT_SECURE) || !getauxval(AT_BASE) ? GPUPROF_NULL_ : getenv("GPUPROF_PROBE_LIBRARY");
  void* entry = GPUPROF_NULL_;
  if (path && path[0] == '/') {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    entry = library ? dlsym(library, GPUPROF_ENTRY_) : GPUPROF_NULL_;
    if (!entry) (void)dlerror();
  }
  errno = saved;
  return entry ? entry : otherwise;
}

GPUPROF_INLINE_ uint64_t* gpuprof_ask_(uint32_t request, const char* name, const char* tags, const char* frame,
                                       uint64_t* tick) {
  static void* bound; /* its own address if there is no profiler */
  void* address = __atomic_load_n(&bound, __ATOMIC_ACQUIRE);
  gpuprof_entry_ entry;
  if (!address) {
    address = gpuprof_bind_(&bound);
    __atomic_store_n(&bound, address, __ATOMIC_RELEASE);
  }
  if (address == &bound) return GPUPROF_NULL_;
  memcpy(&entry, &address, sizeof entry);
  return entry(request, name, tags, frame, tick);
}

#ifndef CLOCK_MONOTONIC /* Strict C hides it. */
extern int gpuprof_clock_gettime_(int clock, long* time) __asm__("clock_gettime");
#endif
#else
GPUPROF_INLINE_ uint64_t* gpuprof_ask_(uint32_t request, const char* name, const char* tags, const char* frame,
                                       uint64_t* tick) {
  (void)request, (void)name, (void)tags, (void)frame, (void)tick;
  return GPUPROF_NULL_;
}
#endif

/* ---- Host probes ----
 *
 * The same name and tags give the same instrument, from any file or shared library, and a handle
 * lasts as long as the process. Tags are "key=value,key=value". A profile is a sum for each frame. */
typedef struct gpuprof_counter_ gpuprof_counter_t;
typedef struct gpuprof_gauge_ gpuprof_gauge_t;
typedef struct gpuprof_histogram_ gpuprof_histogram_t;
typedef struct gpuprof_frame_ gpuprof_frame_t;

#define GPUPROF_HOST_(type, kind, frame) GPUPROF_POINTER_(type, gpuprof_ask_(kind, name, tags, frame, GPUPROF_NULL_))

GPUPROF_INLINE_ gpuprof_counter_t* gpuprof_counter_tagged(const char* name, const char* tags) {
  return GPUPROF_HOST_(gpuprof_counter_t*, GPUPROF_COUNTER_, "");
}
GPUPROF_INLINE_ gpuprof_gauge_t* gpuprof_gauge_tagged(const char* name, const char* tags) {
  return GPUPROF_HOST_(gpuprof_gauge_t*, GPUPROF_GAUGE_, "");
}
GPUPROF_INLINE_ gpuprof_histogram_t* gpuprof_histogram_tagged(const char* name, const char* tags) {
  return GPUPROF_HOST_(gpuprof_histogram_t*, GPUPROF_HISTOGRAM_, "");
}
GPUPROF_INLINE_ gpuprof_frame_t* gpuprof_profile_tagged(const char* name, const char* frame, const char* tags) {
  return GPUPROF_HOST_(gpuprof_frame_t*, GPUPROF_PROFILE_, frame);
}
GPUPROF_INLINE_ gpuprof_counter_t* gpuprof_counter(const char* name) { return gpuprof_counter_tagged(name, ""); }
GPUPROF_INLINE_ gpuprof_gauge_t* gpuprof_gauge(const char* name) { return gpuprof_gauge_tagged(name, ""); }
GPUPROF_INLINE_ gpuprof_histogram_t* gpuprof_histogram(const char* name) { return gpuprof_histogram_tagged(name, ""); }
GPUPROF_INLINE_ gpuprof_frame_t* gpuprof_profile(const char* name, const char* frame) {
  return gpuprof_profile_tagged(name, frame, "");
}

GPUPROF_INLINE_ void gpuprof_increase_(uint64_t* cell, uint64_t by) { __atomic_fetch_add(cell, by, __ATOMIC_RELAXED); }

GPUPROF_INLINE_ void gpuprof_raise_(uint64_t* cell, uint64_t to) {
  uint64_t seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  while (seen < to && !__atomic_compare_exchange_n(cell, &seen, to, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

/* Most instruments have one thread, which is spared a locked instruction. Returns 0 for any other. */
GPUPROF_INLINE_ int gpuprof_add_as_owner_(uint64_t* cells, uint64_t value) {
#if GPUPROF_ON_ && defined(__x86_64__)
  uint64_t self;
  uint64_t owner = __atomic_load_n(cells + GPUPROF_OWNER_, __ATOMIC_RELAXED);
  __asm__ __volatile__("{movq %%fs:0, %0|mov %0, QWORD PTR fs:[0]}" : "=r"(self));
  if (!owner) __atomic_compare_exchange_n(cells + GPUPROF_OWNER_, &owner, self, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  if (owner != self) return 0;
  /* One instruction, so that a signal handler may record too. */
  __asm__ __volatile__("{addq %1, %0|add %0, %1}" : "+m"(cells[GPUPROF_OWNED_SUM_]) : "r"(value) : "cc");
  return 1;
#else
  return (void)cells, (void)value, 0;
#endif
}

/* Returns 0 if there is nothing more to do. */
GPUPROF_INLINE_ int gpuprof_sum_(uint64_t* cells, uint64_t value) {
  if (!GPUPROF_ON_ || !cells) return 0;
  if (value >> 63) {
    gpuprof_increase_(cells + GPUPROF_NEGATIVE_, 1);
    return 0;
  }
  if (!gpuprof_add_as_owner_(cells, value)) gpuprof_increase_(cells + GPUPROF_SUM_, value);
  return 1;
}

GPUPROF_INLINE_ void gpuprof_add(gpuprof_counter_t* counter, uint64_t value) {
  (void)gpuprof_sum_(GPUPROF_POINTER_(uint64_t*, counter), value);
}

GPUPROF_INLINE_ void gpuprof_set(gpuprof_gauge_t* gauge, double value) {
  uint64_t* cells = GPUPROF_POINTER_(uint64_t*, gauge);
  uint64_t bits;
  if (!GPUPROF_ON_ || !cells) return;
  __builtin_memcpy(&bits, &value, sizeof bits);
  __atomic_store_n(cells + GPUPROF_SUM_, bits, __ATOMIC_RELAXED);
  __atomic_store_n(cells + GPUPROF_SAMPLES_, 1, __ATOMIC_RELEASE);
}

GPUPROF_INLINE_ void gpuprof_record(gpuprof_histogram_t* histogram, uint64_t value) {
  uint64_t* cells = GPUPROF_POINTER_(uint64_t*, histogram);
  if (!gpuprof_sum_(cells, value)) return;
  gpuprof_raise_(cells + GPUPROF_MAX_, value);
  gpuprof_raise_(cells + GPUPROF_NOT_MIN_, ~value);
  gpuprof_increase_(cells + GPUPROF_FIRST_BUCKET_ + gpuprof_bucket_(value), 1);
}

GPUPROF_INLINE_ void gpuprof_sample(gpuprof_frame_t* frame, uint64_t value) {
  uint64_t* cells = GPUPROF_POINTER_(uint64_t*, frame);
  if (gpuprof_sum_(cells, value)) gpuprof_increase_(cells + GPUPROF_SAMPLES_, 1);
}

/* Nanoseconds on the monotonic clock; 0 if probes are compiled out. */
GPUPROF_INLINE_ uint64_t gpuprof_now(void) {
#if !GPUPROF_ON_
  return 0;
#elif defined(CLOCK_MONOTONIC)
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return GPUPROF_AS_(uint64_t, now.tv_sec) * 1000000000 + GPUPROF_AS_(uint64_t, now.tv_nsec);
#else
  long now[2];
  gpuprof_clock_gettime_(1, now);
  return GPUPROF_AS_(uint64_t, now[0]) * 1000000000 + GPUPROF_AS_(uint64_t, now[1]);
#endif
}

#ifdef __cplusplus
namespace gpuprof {
#if GPUPROF_ON_
inline namespace probes_on_ {
#else
inline namespace probes_off_ {
#endif

/* Records the nanoseconds of its own life. */
class ScopeTimer {
 public:
  explicit ScopeTimer(gpuprof_histogram_t* into) : histogram_(into), began_(into ? gpuprof_now() : 0) {}
  explicit ScopeTimer(gpuprof_frame_t* into) : frame_(into), began_(into ? gpuprof_now() : 0) {}
  ~ScopeTimer() {
    if (histogram_) gpuprof_record(histogram_, gpuprof_now() - began_);
    if (frame_) gpuprof_sample(frame_, gpuprof_now() - began_);
  }
  ScopeTimer(const ScopeTimer&) = delete;
  ScopeTimer& operator=(const ScopeTimer&) = delete;

 private:
  gpuprof_histogram_t* histogram_ = nullptr;
  gpuprof_frame_t* frame_ = nullptr;
  uint64_t began_;
};

}  // namespace probes_on_ or probes_off_
}  // namespace gpuprof
#endif

/* ---- Device probes ----
 *
 * Get a handle on the host, after cudaSetDevice or hipSetDevice, and pass it to a kernel by value.
 * Like a pointer from cudaMalloc, it is for that GPU only and ends with its context. */
typedef struct {
  uint64_t* cells_;
  uint64_t tick_;
} gpuprof_place_;
/* clang-format off */
typedef struct { gpuprof_place_ at_; } gpuprof_device_counter_t;
typedef struct { gpuprof_place_ at_; } gpuprof_device_histogram_t;
typedef struct { gpuprof_place_ at_; } gpuprof_device_frame_t;
/* clang-format on */

GPUPROF_INLINE_ gpuprof_place_ gpuprof_ask_gpu_(uint32_t kind, const char* name, const char* tags, const char* frame) {
  gpuprof_place_ place = {GPUPROF_NULL_, 0};
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
  place.cells_ = gpuprof_ask_(kind | GPUPROF_HIP_, name, tags, frame, &place.tick_);
#else
  place.cells_ = gpuprof_ask_(kind | GPUPROF_CUDA_, name, tags, frame, &place.tick_);
#endif
  return place;
}

GPUPROF_INLINE_ gpuprof_device_counter_t gpuprof_device_counter_tagged(const char* name, const char* tags) {
  const gpuprof_device_counter_t counter = {gpuprof_ask_gpu_(GPUPROF_COUNTER_, name, tags, "")};
  return counter;
}
GPUPROF_INLINE_ gpuprof_device_histogram_t gpuprof_device_histogram_tagged(const char* name, const char* tags) {
  const gpuprof_device_histogram_t histogram = {gpuprof_ask_gpu_(GPUPROF_HISTOGRAM_, name, tags, "")};
  return histogram;
}
GPUPROF_INLINE_ gpuprof_device_frame_t gpuprof_device_profile_tagged(const char* name, const char* frame,
                                                                     const char* tags) {
  const gpuprof_device_frame_t handle = {gpuprof_ask_gpu_(GPUPROF_PROFILE_, name, tags, frame)};
  return handle;
}
GPUPROF_INLINE_ gpuprof_device_counter_t gpuprof_device_counter(const char* name) {
  return gpuprof_device_counter_tagged(name, "");
}
GPUPROF_INLINE_ gpuprof_device_histogram_t gpuprof_device_histogram(const char* name) {
  return gpuprof_device_histogram_tagged(name, "");
}
GPUPROF_INLINE_ gpuprof_device_frame_t gpuprof_device_profile(const char* name, const char* frame) {
  return gpuprof_device_profile_tagged(name, frame, "");
}

/* Reads the current GPU's probes now, and leaves that GPU alone until a handle is next asked for on it.
 * Call it before cudaDeviceReset, cuCtxDestroy or _exit. A normal exit needs none. */
GPUPROF_INLINE_ void gpuprof_device_finish(void) { (void)gpuprof_ask_gpu_(GPUPROF_FINISH_, "", "", ""); }

#if defined(__CUDACC__) || defined(__HIP__)
/* No result of an atomic is used, so a thread never waits for one. Record from one thread of a block or warp. */
#define GPUPROF_DEVICE_ static __device__ __forceinline__ __attribute__((unused))

/* Any number would count right. One that differs among blocks that run together keeps them from contending. */
GPUPROF_DEVICE_ unsigned gpuprof_stripe_() {
#ifdef __CUDA_ARCH__
  unsigned multiprocessor;
  asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  return multiprocessor;
#else
  return blockIdx.x + 11 * blockIdx.y + 29 * blockIdx.z;
#endif
}

GPUPROF_DEVICE_ unsigned gpuprof_device_bucket_(unsigned long long value) {
#ifdef __CUDA_ARCH__
  /* From 16 up, a float's exponent and first four bits give the bucket in half the instructions. */
  const int code = (__float_as_int(__ull2float_rz(value)) >> 19) - (130 << 4);
  return code < 16 ? static_cast<unsigned>(value) : static_cast<unsigned>(code);
#else
  return static_cast<unsigned>(gpuprof_bucket_(value));
#endif
}

GPUPROF_DEVICE_ void gpuprof_device_put_(gpuprof_place_ at, int kind, unsigned long long value) {
  if (!GPUPROF_ON_ || !at.cells_) return;
  unsigned long long* const all = reinterpret_cast<unsigned long long*>(at.cells_);
  const unsigned stripe = gpuprof_stripe_();
  const unsigned first = stripe % GPUPROF_STRIPES_ * GPUPROF_STRIPE_CELLS_;
  unsigned long long* const cells = all + first;
  if (value >> 63) {
    atomicAdd(cells + GPUPROF_NEGATIVE_, 1ULL);
    return;
  }
  atomicAdd(cells + GPUPROF_SUM_, value);
  if (kind == GPUPROF_PROFILE_) atomicAdd(cells + GPUPROF_SAMPLES_, 1ULL);
  if (kind != GPUPROF_HISTOGRAM_) return;
  atomicMax(cells + GPUPROF_MAX_, value);
  atomicMax(cells + GPUPROF_NOT_MIN_, ~value);
  const unsigned bucket = stripe % GPUPROF_BUCKET_STRIPES_ * GPUPROF_BUCKETS_ + gpuprof_device_bucket_(value);
  atomicAdd(all + bucket + GPUPROF_STRIPED_CELLS_, 1ULL);
}

GPUPROF_DEVICE_ void gpuprof_device_add(gpuprof_device_counter_t counter, uint64_t value) {
  gpuprof_device_put_(counter.at_, GPUPROF_COUNTER_, value);
}
GPUPROF_DEVICE_ void gpuprof_device_record(gpuprof_device_histogram_t histogram, uint64_t value) {
  gpuprof_device_put_(histogram.at_, GPUPROF_HISTOGRAM_, value);
}
GPUPROF_DEVICE_ void gpuprof_device_sample(gpuprof_device_frame_t frame, uint64_t value) {
  gpuprof_device_put_(frame.at_, GPUPROF_PROFILE_, value);
}

/* The GPU's steady clock, in ticks of its own, for gpuprof_device_lap. */
GPUPROF_DEVICE_ uint64_t gpuprof_device_clock() {
  uint64_t ticks = 0;
#if GPUPROF_ON_ && defined(__CUDA_ARCH__)
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ticks) : : "memory");
#elif GPUPROF_ON_ && defined(__HIP_DEVICE_COMPILE__)
  ticks = static_cast<uint64_t>(wall_clock64());
#endif
  return ticks;
}

GPUPROF_DEVICE_ uint64_t gpuprof_nanoseconds_(gpuprof_place_ at, uint64_t ticks) {
#ifdef __HIP__
  return ticks >> 63 ? ticks : ticks * at.tick_ >> GPUPROF_TICK_SHIFT_;
#else
  return (void)at, ticks;
#endif
}

/* Records the nanoseconds since a reading of the clock, and returns the present reading. */
GPUPROF_DEVICE_ uint64_t gpuprof_device_lap(gpuprof_device_frame_t frame, uint64_t since) {
  const uint64_t now = gpuprof_device_clock();
  gpuprof_device_sample(frame, gpuprof_nanoseconds_(frame.at_, now - since));
  return now;
}
GPUPROF_DEVICE_ uint64_t gpuprof_device_lap(gpuprof_device_histogram_t histogram, uint64_t since) {
  const uint64_t now = gpuprof_device_clock();
  gpuprof_device_record(histogram, gpuprof_nanoseconds_(histogram.at_, now - since));
  return now;
}
#endif

#endif
