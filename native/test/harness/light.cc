#include "test/harness/light.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "light/driver.h"
#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

Lines with_light(Lines variables, const std::string& folder) {
  variables.insert(variables.end(), {"LD_LIBRARY_PATH=" + folder, "GPUPROF_CUDA_TRACE=light"});
  return variables;
}

}  // namespace

Interception::Interception() : path_(scratch_folder()) {
  CHECK(symlink(built("native/libgpuprof_light.so").c_str(), (path_ + "/libcuda.so.1").c_str()) == 0);
  CHECK(symlink(built("standin/cuda/libcuda.so.1").c_str(), (path_ + "/" GPUPROF_DRIVER_ALIAS).c_str()) == 0);
}

Interception::~Interception() {
  for (const std::string& link : matching_paths(path_ + "/*")) unlink(link.c_str());
  rmdir(path_.c_str());
}

LightLoad::LightLoad(const std::string& text, const Lines& variables)
    : Load(script(text), with_light(variables, path())) {}

std::string LightLoad::ask_until(uint64_t time, mode_t mode) const {
  const std::string draft = folder() + "/draft";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  CHECK(file >= 0 && dprintf(file, "%s", std::to_string(time).c_str()) > 0 && fchmod(file, mode) == 0);
  close(file);
  std::string request = folder() + "/" GPUPROF_SPELL_REQUEST;
  CHECK(rename(draft.c_str(), request.c_str()) == 0);
  return request;
}

}  // namespace gpuprof::test
