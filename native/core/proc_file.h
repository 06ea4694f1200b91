#pragma once

#include <string>

#include "core/kept_file.h"

namespace gpuprof {

// A short file of /proc that is read again and again.
class ProcFile {
 public:
  explicit ProcFile(std::string path) : path_(std::move(path)) {}
  ~ProcFile() { file_.close(); }
  ProcFile(const ProcFile&) = delete;
  ProcFile& operator=(const ProcFile&) = delete;

  // Empty if it cannot be read.
  std::string read();

 private:
  bool open();

  const std::string path_;
  KeptFile file_;
  bool is_lacking_ = false;
};

}  // namespace gpuprof
