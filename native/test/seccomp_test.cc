// The library under a seccomp filter that kills for the system calls which few programs make.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "host/memory.h"
#include "test/harness/modes.h"

namespace gpuprof::test {
namespace {

void forbid_rare_calls() {
  constexpr uint32_t kCloseRange = 436;
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kCloseRange, 1, 0),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const sock_fprog filter{std::size(rules), rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

template <class Action>
int status_of_child(Action action) {
  const pid_t child = fork();
  if (child == 0) _exit(action() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

bool has_memory_file() {
  const Lines files = matching_paths("/proc/self/fd/*");
  return std::any_of(files.begin(), files.end(), [](const std::string& path) {
    std::array<char, 256> target{};
    return readlink(path.c_str(), target.data(), target.size() - 1) > 0 && strstr(target.data(), "/mem") != nullptr;
  });
}

TEST(seccomp_filter_does_not_kill_a_workload_that_is_sampled) {
  Load load(script("for 1s; kernel a 1ms; sync; sleep 1ms; end"), {}, forbid_rare_calls);
  CHECK(load.finish().header.stacks.samples_idle != 0);
}

// The sampler then shares the workload's descriptors, and one that it opened could be the target of a dup2.
TEST(seccomp_filter_has_a_thread_sampled_with_no_new_descriptor) {
  const Load load(script("kernel a 1ms; sync; await-stdin"), {}, forbid_rare_calls);
  load.await([](const Tables& now) { return !now.idle_samples.empty(); });
  const rlimit none{0, 0};
  CHECK(prlimit(load.pid(), RLIMIT_NOFILE, &none, nullptr) == 0);
  const uint64_t later = now_ns() + 200 * kMillisecond;
  const Tables got = load.await([&](const Tables& now) { return now.idle_samples.back().at_ns > later; });
  CHECK(std::any_of(got.idle_samples.begin(), got.idle_samples.end(), [&](const gpuprof_idle_sample& sample) {
    return sample.at_ns > later && sample.cause == GPUPROF_IDLE_BLOCKED;
  }));
}

TEST(seccomp_filter_that_comes_after_the_first_read_does_not_kill) {
  const uint32_t word = 1;
  const auto at = reinterpret_cast<host::Address>(&word);
  CHECK(host::read_value<uint32_t>(at) == word);
  forbid_rare_calls();
  CHECK(host::read_value<uint32_t>(at).value_or(word) == word);
}

TEST(seccomp_filter_leaves_memory_readable_but_not_to_a_child) {
  forbid_rare_calls();
  CHECK(WTERMSIG(status_of_child([] { return syscall(SYS_process_vm_readv, 0, 0, 0, 0, 0, 0) == 0; })) == SIGSYS);
  const std::array<uint32_t, 3> words{1, 2, 3};
  const auto at = reinterpret_cast<host::Address>(words.data());
  const std::array pieces{host::piece_at(at + 8, 4), host::piece_at(at, 4)};
  std::array<uint32_t, 2> got{};
  CHECK(host::read_pieces(pieces.data(), pieces.size(), got.data(), sizeof got) && got[0] == 3 && got[1] == 1);
  CHECK(!host::read_value(8) && !host::read_value(~host::Address{0} - 7));
  CHECK(has_memory_file());
  CHECK(status_of_child([] { return !has_memory_file(); }) == 0);
}

}  // namespace
}  // namespace gpuprof::test
