#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/kept_file.h"

namespace gpuprof {

// Where a process keeps a file: the private folder of a `gpuprof run`, or else the drop folder of a node agent,
// which other users write to as well. segment.h has the drop folder's rules.
class Folder {
 public:
  // The private folder that this variable names, or else the drop folder. Empty if there is neither.
  static std::string_view path_by(const char* private_variable);

  explicit Folder(const char* private_variable);

  const std::string& path() const { return path_; }
  bool is_shared() const { return shared_; }

  // A path for this process's file, which no other process has had or can guess.
  std::string new_path(uint64_t start_ns, const char* suffix) const;
  // Opens the file anew, and makes it if someone will read it. Fails, with errno set, unless it is this user's own.
  bool open_file(const std::string& path, KeptFile& file) const;

 private:
  bool open_or_make(const char* path, KeptFile& file) const;
  bool has_agent() const;

  std::string path_;
  bool shared_;
};

}  // namespace gpuprof
