#include "probes/request.h"

#include <map>

#include "core/text.h"
#include "gpuprof/probe.h"

namespace gpuprof::probes {
namespace {

bool is_control(char c) { return static_cast<uint8_t>(c) < ' ' || c == 0x7f; }
bool is_text(std::string_view text) { return !text.empty() && std::none_of(text.begin(), text.end(), is_control); }

// Removes the first piece from a list.
std::string_view take(std::string_view& list, char separator) {
  const std::string_view piece = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), piece.size() + 1));
  return piece;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string fault_of_name(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.";
  if (name.empty() || name.size() >= sizeof gpuprof_probe::name || kAllowed.find(name[0]) > kAllowed.find('_') ||
      name.find_first_not_of(kAllowed) != std::string_view::npos) {
    return "must be 1 to 127 letters, digits, _ and ., beginning with a letter or _";
  }
  for (std::string_view prefixes = GPUPROF_RESERVED_PREFIXES; !prefixes.empty();) {
    const std::string_view prefix = take(prefixes, ' ');
    if (name.substr(0, prefix.size()) == prefix) return "may not begin with " + std::string(prefix);
  }
  return "";
}

std::string describe_tags(std::string_view rest, gpuprof_probe& probe) {
  constexpr const char* kTooMany = "it may have 8 tags, of 199 bytes in all";
  if (rest.size() >= kLongestText) return kTooMany;
  std::map<std::string_view, std::string_view> tags;
  while (!(rest = trimmed(rest)).empty()) {
    std::string_view pair = take(rest, ',');
    const std::string_view key = trimmed(take(pair, '='));
    const std::string_view value = trimmed(pair);
    if (!is_text(value)) return "its tags must read key=value,key=value, with no control character";
    if (const std::string fault = fault_of_name(key); !fault.empty()) return "a tag's key " + fault;
    if (!tags.emplace(key, value).second) return "it has the tag " + std::string(key) + " twice";
  }
  std::string sorted;
  for (const auto& [key, value] : tags) sorted.append(sorted.empty() ? "" : ",").append(key).append("=").append(value);
  if (tags.size() > GPUPROF_MAX_PROBE_TAGS || sorted.size() >= sizeof probe.tags) return kTooMany;
  set_text(probe.tags, sorted);
  return "";
}

}  // namespace

std::string describe(const Request& request, gpuprof_probe& probe) {
  if (request.kind < GPUPROF_COUNTER_ || request.kind > GPUPROF_PROFILE_) return "its kind is unknown to this gpuprof";
  if (const std::string fault = fault_of_name(request.name); !fault.empty()) return "a name " + fault;
  if (request.kind == GPUPROF_PROFILE_) {
    if (!is_text(request.frame) || request.frame.size() >= sizeof probe.frame) {
      return "a frame must be 1 to 127 bytes, with no control character";
    }
    set_text(probe.frame, request.frame);
  }
  probe.kind = request.kind;
  set_text(probe.name, request.name);
  set_text(probe.device, request.device);
  return describe_tags(request.tags, probe);
}

std::string quoted_name(const Request& request) {
  std::string name(request.name.substr(0, 64));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return is_control(c) || (c & 0x80) != 0; }, '?');
  return '"' + name + '"';
}

}  // namespace gpuprof::probes
