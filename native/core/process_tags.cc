#include "core/process_tags.h"

#include <array>

#include "core/text.h"

namespace gpuprof {
namespace {

struct Tag {
  const char* key;
  std::array<const char*, 4> variables;  // The first that is set wins.
};

constexpr Tag kTags[] = {
    {"process.rank", {"RANK", "NCCL_RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"}},
    {"process.local_rank", {"LOCAL_RANK", "NCCL_LOCAL_RANK", "SLURM_LOCALID", "OMPI_COMM_WORLD_LOCAL_RANK"}},
    {"process.world_size", {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_NTASKS"}},
    {"process.local_world_size", {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_NTASKS_PER_NODE"}},
    {"distributed.master_addr", {"MASTER_ADDR"}},
    {"distributed.master_port", {"MASTER_PORT"}},
    {"slurm.job_id", {"SLURM_JOB_ID", "SLURM_JOBID"}},
    {"slurm.step_id", {"SLURM_STEP_ID", "SLURM_STEPID"}},
    {"slurm.node_id", {"SLURM_NODEID"}},
    {"slurm.node_count", {"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}},
};

constexpr size_t kMaxValueBytes = 253;  // The longest host name.

}  // namespace

std::string process_tags() {
  std::string lines;
  for (const Tag& tag : kTags) {
    for (const char* name : tag.variables) {
      const std::string_view value = name != nullptr ? variable(name) : "";
      if (value.empty()) continue;
      lines.append(tag.key)
          .append("=")
          .append(value.substr(0, std::min(value.find('\n'), kMaxValueBytes)))
          .append("\n");
      break;
    }
  }
  return lines;
}

}  // namespace gpuprof
