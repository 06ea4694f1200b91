// Runs each test whose name holds the argument, in a process of its own.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include "core/text.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

// Tests of the library spend their time asleep.
constexpr size_t kAtOnce = 6;
constexpr unsigned kLimitSeconds = 180;

struct Test {
  const char* name;
  void (*body)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

const char* current_test = "";
uint64_t current_seed = 0;

pid_t start(const Test& test) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(kLimitSeconds);
  current_test = test.name;
  test.body();
  exit(0);
}

int run(const char* filter) {
  std::map<pid_t, const char*> running;
  size_t started = 0;
  size_t passed = 0;
  const auto reap = [&] {
    int status = 0;
    const pid_t child = wait(&status);
    if (status == 0) {
      passed++;
    } else {
      fprintf(stderr, "FAIL %s%s%s\n", running[child], WIFSIGNALED(status) ? ": " : "",
              WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    }
    running.erase(child);
  };
  for (const Test& test : tests()) {
    if (strstr(test.name, filter) == nullptr) continue;
    if (running.size() == kAtOnce) reap();
    started++;
    if (const pid_t child = start(test); child > 0) running[child] = test.name;
  }
  while (!running.empty()) reap();
  printf("native: %zu of %zu tests passed\n", passed, started);
  return started != 0 && passed == started ? 0 : 1;
}

}  // namespace

bool add_test(const char* name, void (*body)()) noexcept {
  tests().push_back({name, body});
  return true;
}

void fail(const char* file, int line, const std::string& what) {
  const std::string seed = current_seed != 0 ? " with TEST_SEED=" + std::to_string(current_seed) : "";
  fprintf(stderr, "%s:%d: %s%s: %s\n", file, line, current_test, seed.c_str(), what.c_str());
  _exit(1);
}

void for_seeds(uint64_t count, void (*property)(Random&)) {
  const auto first = static_cast<uint64_t>(number_variable("TEST_SEED", 1, 1e15, 1));
  for (current_seed = first; current_seed < first + count; current_seed++) {
    Random random(current_seed);
    property(random);
  }
}

}  // namespace gpuprof::test

int main(int argc, char** argv) { return gpuprof::test::run(argc > 1 ? argv[1] : ""); }
