// The two ways in which an image gets to its file. Both go on if the workload closes every descriptor.
#pragma once

#include <string>

#include "core/folder.h"
#include "core/worker.h"
#include "probes/image.h"

namespace gpuprof::probes {

// Sends the memfd to the folder's saver, without waiting. It is safe in a forked child.
bool hand_to_saver(const char* folder, int descriptor);

// Copies an image to its file from a thread of this process.
class Copier {
 public:
  Copier(const Image& image, const Folder& folder);
  // Makes the last copy, within a bounded time.
  void finish();

 private:
  void copy();
  bool open();
  void lock();

  const Image& image_;
  const Folder folder_;
  const std::string path_;
  std::vector<uint64_t> words_;
  KeptFile file_;
  void* lock_holder_ = nullptr;
  ino_t locked_ = 0;
  Worker worker_;
};

}  // namespace gpuprof::probes
