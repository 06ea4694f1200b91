#pragma once

#include <string>

#include "core/folder.h"
#include "core/profile.h"

namespace gpuprof {

// Writes snapshots in the format of segment.h. If the file has been removed or
// cut short, or the workload has closed its descriptor, the next write mends that.
class SegmentFile {
 public:
  SegmentFile(Folder folder, uint64_t start_ns)
      : folder_(std::move(folder)), path_(folder_.new_path(start_ns, GPUPROF_SEGMENT_SUFFIX)) {}
  ~SegmentFile() { file_.close(); }
  SegmentFile(const SegmentFile&) = delete;
  SegmentFile& operator=(const SegmentFile&) = delete;

  // Returns 0, or the errno of what failed. It marks the snapshot's slices as written only if they were.
  int write(Snapshot& snapshot);
  const Folder& folder() const { return folder_; }

 private:
  bool ensure_open();
  bool write_tables(const Snapshot& snapshot, gpuprof_header& header);
  bool write_at(uint64_t offset, const void* data, size_t size) const;

  Folder folder_;
  std::string path_;
  KeptFile file_;
  uint64_t sequence_ = 0;
  size_t names_written_ = 0, texts_written_ = 0, launches_written_ = 0;
};

}  // namespace gpuprof
