// The built library, injected into the stand-in workload: it leaves the process as it was.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "test/harness/check.h"
#include "test/harness/modes.h"

namespace gpuprof::test {
namespace {

uint64_t signal_mask(const std::string& process, const std::string& field) {
  const std::string status = read_file(process + "/status");
  CHECK_HAS(status, field);
  return std::stoull(status.substr(status.find(field) + field.size()), nullptr, 16) & 0x7fffffff;
}

std::string process_of(const Load& load) { return "/proc/" + std::to_string(load.pid()); }

void check_unharmed(const Lines& variables, void (*prepare)() = nullptr) {
  Load load({"kernel a 1ms", "sync", "sleep 500ms", "say done", "exit 7"}, variables, prepare);
  const int status = load.wait();
  CHECK_EQ(load.output(), "done\n");
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
  CHECK_EQ(load.segment().header.magic, 0U);
}

// One on each line, without those that match `unless`.
std::string symbols(const std::string& library, const std::string& which, const std::string& unless = "^$") {
  const std::string command = "nm -D -P --" + which + "-only '" + built("native/libgpuprof_" + library + ".so") +
                              "' | cut -d' ' -f1 | grep -v '" + unless + "'";
  FILE* listing = popen(command.c_str(), "r");
  CHECK(listing != nullptr);
  std::string text(65536, '\0');
  text.resize(fread(text.data(), 1, text.size(), listing));
  pclose(listing);
  return text;
}

TEST(library_exports_only_its_entry_points) {
  CHECK_EQ(symbols("cuda", "defined"), "InitializeInjection\nInitializeInjectionNvtx2\ngpuprof_probe_reader\n");
  CHECK_EQ(symbols("rocm", "defined"), "gpuprof_probe_reader\nrocprofiler_configure\n");
}

// The standard library's timed wait is pthread_cond_clockwait here, and follows the wall clock on an older glibc.
TEST(library_binds_to_no_vendor_and_has_no_handler_or_wait_on_the_wall_clock) {
  for (const char* library : {"cuda", "rocm", "probes"}) {
    const std::string needed = "\n" + symbols(library, "undefined");
    CHECK_HAS(needed, "\npthread_condattr_setclock");
    for (const char* banned :
         {"\ncu", "\nrocprofiler", "\nhip", "\nsigaction", "\nsignal", "\npthread_cond_clockwait"}) {
      CHECK_THAT(needed.find(banned) == std::string::npos, library, "does not need", banned);
    }
  }
}

TEST(library_installs_no_signal_handler_and_its_threads_take_no_signal) {
  const Lines script{"kernel a 1ms", "sync", "say ready", "await-stdin"};
  const Load bare(script, {"CUDA_INJECTION64_PATH="});
  const Load profiled(script);
  bare.await_output("ready");
  profiled.await([](const Tables& now) { return now.eager("a").timing.calls == 1; });
  for (const char* field : {"SigCgt:", "SigIgn:", "SigBlk:"}) {
    CHECK_EQ(signal_mask(process_of(profiled), field), signal_mask(process_of(bare), field));
  }
  uint64_t ours = 0;
  for (const std::string& thread : matching_paths(process_of(profiled) + "/task/*")) {
    if (read_file(thread + "/comm").rfind("gpuprof-", 0) != 0) continue;
    ours++;
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGPIPE, SIGUSR1, SIGXFSZ}) {
      CHECK((signal_mask(thread, "SigBlk:") >> (signal - 1) & 1) != 0);
    }
  }
  CHECK_EQ(ours, 4U);
}

TEST(library_does_nothing_in_a_forked_child) {
  // Children that waited at exit for our threads, which they lack, would together outlast await_output.
  Load load({"kernel parent 1ms", "await-stdin", "repeat 40", "fork", "kernel child 1ms", "exit 0", "end", "wait",
             "end", "say reaped", "await-stdin", "kernel parent 1ms"});
  load.await([](const Tables& now) { return now.eager().timing.calls == 1; });
  load.proceed();
  load.await_output("reaped");
  CHECK_EQ(load.await([](const Tables&) { return true; }).header.flags, 0U);
  const Tables got = load.finish();
  CHECK_EQ(load.segment_paths().size(), 1U);
  CHECK_EQ(got.eager("parent").timing.calls, 2U);
  CHECK_EQ(got.eager().timing.calls, 2U);
}

// One that it opened could be the target of the workload's dup2.
TEST(library_follows_the_name_of_the_process_with_no_new_descriptor) {
  Load load({"kernel a 1ms", "sync", "await-stdin", "rename worker", "await-stdin"});
  CHECK_EQ(std::string(load.await([](const Tables&) { return true; }).header.process_name), "load");
  const rlimit none{0, 0};
  CHECK(prlimit(load.pid(), RLIMIT_NOFILE, &none, nullptr) == 0);
  load.proceed();
  load.await([](const Tables& now) { return std::string(now.header.process_name) == "worker"; });
}

TEST(library_is_harmless_with_a_segment_folder_that_cannot_be_written) {
  // Permissions would not stop root, but not even root creates files in /proc.
  for (const char* folder : {"", "/proc", "/proc/missing", "/dev/null"}) {
    check_unharmed({std::string("GPUPROF_SEGMENT_DIR=") + folder});
  }
}

TEST(library_is_harmless_when_its_segment_cannot_grow) {
  // The thread sanitizer would map a file of its own there, which the limit cuts short.
  check_unharmed({"TMPDIR=/proc"}, [] {
    const rlimit one_page{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &one_page);
  });
}

TEST(library_says_why_when_cupti_is_missing_or_unknown) {
  for (const auto& [setting, reason] : {std::pair("GPUPROF_CUPTI_PATH=/proc/missing", "does not load"),
                                        std::pair("STANDIN_CUPTI_VERSION=140000", "12 or 13 is needed")}) {
    const Tables got = FullLoad({"kernel a 1ms", "sync"}, {setting}).finish();
    CHECK_EQ(got.header.state, GPUPROF_STATE_DEGRADED);
    CHECK_EQ(got.eager("a").timing.calls, 1U);
    CHECK_HAS(got.header.reason, reason);
  }
}

TEST(library_takes_the_cupti_that_is_named_then_the_loaded_one_then_that_of_the_wheels) {
  const std::string cupti = built("standin/cupti/libcupti.so.13");
  const std::string packages = scratch_folder();
  const std::string copy = packages + "/libcupti.so.12";
  CHECK(system(("cp '" + cupti + "' '" + copy + "'").c_str()) == 0);
  for (const std::string& named : {copy, std::string()}) {
    const Tables got = FullLoad({"dlopen " + cupti, "kernel a 1ms"}, {"GPUPROF_CUPTI_PATH=" + named}).finish();
    CHECK_EQ(std::string(got.header.library_path), named.empty() ? cupti : copy);
    CHECK_EQ(got.eager("a").timing.calls, 1U);
  }

  const std::string wheel = packages + "/nvidia/cu13/lib";
  CHECK(system(("mkdir -p '" + wheel + "' && ln -s '" + cupti + "' '" + wheel + "'").c_str()) == 0);
  const Lines variables{"GPUPROF_CUPTI_PATH=", "PYTHONPATH=" + packages, "LD_LIBRARY_PATH=" + built("standin/cupti")};
  const Tables found = FullLoad({"kernel a 1ms"}, variables).finish();
  CHECK(system(("rm -r '" + packages + "'").c_str()) == 0);
  CHECK_HAS(found.header.library_path, wheel);
  CHECK_EQ(found.eager("a").timing.calls, 1U);
}

TEST(library_lets_the_process_exit_when_cupti_hangs_and_says_what_is_missing) {
  const Tables got = FullLoad({"stall 3600s", "kernel a 1ms"}).finish();
  CHECK_EQ(got.header.flags, GPUPROF_FLAG_ENDED);
  CHECK_EQ(got.header.state, GPUPROF_STATE_DEGRADED);
  CHECK_HAS(got.header.reason, "CUPTI has not returned");
}

TEST(library_loads_no_cupti_by_default) {
  const Load load({"kernel a 1ms", "sync", "await-stdin"});
  CHECK_EQ(load.await([](const Tables& now) { return now.eager("a").timing.calls == 1; }).header.trace_mode,
           GPUPROF_TRACE_LIGHT);
  CHECK(read_file(process_of(load) + "/maps").find("libcupti") == std::string::npos);
}

}  // namespace
}  // namespace gpuprof::test
