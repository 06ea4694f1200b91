#pragma once

#include <sys/stat.h>

#include <string>

namespace gpuprof {

// A short file of /proc that is read again and again. It stays open at a high number, since the workload could dup2
// onto a low one while we had it, and would then lose its own file to our close.
class ProcFile {
 public:
  explicit ProcFile(std::string path) : path_(std::move(path)) {}
  ~ProcFile();
  ProcFile(const ProcFile&) = delete;
  ProcFile& operator=(const ProcFile&) = delete;

  // Empty if it cannot be read.
  std::string read();

 private:
  bool open();
  // The workload may have closed it, and used its number again.
  bool is_ours() const;

  const std::string path_;
  long file_ = -1;
  struct stat opened_ {};
  bool is_lacking_ = false;
};

}  // namespace gpuprof
