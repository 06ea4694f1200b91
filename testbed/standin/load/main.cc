// A workload that runs its arguments as a script. The README lists the commands.
#include <cstdio>

#include "standin/load/script.h"

int main(int argc, char** argv) {
  using namespace standin::load;
  try {
    Thread thread;
    const Action script = compile({argv + 1, argv + argc});
    script(thread);
    finish();
  } catch (const std::exception& mistake) {
    fprintf(stderr, "load: %s\n", mistake.what());
    return 2;
  }
}
