// A workload with probes. Each argument is one command, whose words are parted by |. README.md lists them.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string_view>

#include "gpuprof/probe.h"
#include "standin/probes/vendor.h"

namespace standin::probes {
namespace {

struct Command {
  explicit Command(char* text) {
    for (const char*& word : words) word = text != nullptr ? strsep(&text, "|") : "";
  }
  bool is(std::string_view verb) const { return verb == words[0]; }
  uint64_t number(int index) const { return strtoull(words[index], nullptr, 10); }

  const char* words[5];
};

bool record(const Command& command) {
  static gpuprof_counter_t* last = nullptr;
  const char* name = command.words[1];
  const char* tags = command.words[3];
  if (command.is("add")) {
    gpuprof_add(last = gpuprof_counter_tagged(name, tags), command.number(2));
  } else if (command.is("again")) {
    gpuprof_add(last, command.number(1));
  } else if (command.is("set")) {
    gpuprof_set(gpuprof_gauge_tagged(name, tags), strtod(command.words[2], nullptr));
  } else if (command.is("record")) {
    gpuprof_record(gpuprof_histogram_tagged(name, tags), command.number(2));
  } else if (command.is("sample")) {
    gpuprof_sample(gpuprof_profile_tagged(name, command.words[4], tags), command.number(2));
  } else {
    return false;
  }
  return true;
}

bool use_gpu(const Command& command) {
  static const Vendor* vendor = &kCuda;
  static void* library = nullptr;
  const int device = static_cast<int>(command.number(1));
  if (command.is("cuda") || command.is("hip")) {
    vendor = command.is("hip") ? &kHip : &kCuda;
    if ((library = dlopen(vendor->library, RTLD_NOW)) == nullptr) return false;
    if (void* start = dlsym(library, "cuInit")) reinterpret_cast<int (*)(unsigned)>(start)(0);
  } else if (command.is("launch")) {
    vendor->launch(command.words[2], command.number(1));
  } else if (command.is("finish")) {
    vendor->finish();
  } else if (command.is("reset") && vendor == &kCuda) {
    reinterpret_cast<int (*)(int)>(dlsym(library, "cuDevicePrimaryCtxReset_v2"))(device);
  } else if (library != nullptr) {
    reinterpret_cast<void (*)(const char*, int)>(dlsym(library, "standinAct"))(command.words[0], device);
  } else {
    return false;
  }
  return true;
}

bool control(const Command& command) {
  if (command.is("say")) {
    printf("%s %d\n", command.words[1], getpid());
    fflush(stdout);
  } else if (command.is("await-stdin")) {
    for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) {
    }
  } else if (command.is("setenv")) {
    setenv(command.words[1], command.words[2], 1);
  } else if (command.is("close-all")) {
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++) close(descriptor);
  } else if (command.is("kill")) {
    raise(SIGKILL);
  } else if (command.is("exit")) {
    exit(0);
  } else if (command.is("_exit")) {
    _exit(0);
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace standin::probes

int main(int count, char** arguments) {
  using namespace standin::probes;
  for (int i = 1; i < count; i++) {
    const Command command(arguments[i]);
    if (command.is("fork")) {
      const pid_t child = fork();
      if (child == 0) continue;
      if (int status = 0; waitpid(child, &status, 0) != child || status != 0) return 1;
      i += static_cast<int>(command.number(1));
    } else if (!record(command) && !control(command) && !use_gpu(command)) {
      fprintf(stderr, "probed: cannot %s\n", command.words[0]);
      return 2;
    }
  }
}
