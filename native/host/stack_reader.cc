#include "host/stack_reader.h"

#include <utility>

#include "gpuprof/segment.h"
#include "host/frames.h"
#include "host/line_table.h"

namespace gpuprof::host {
namespace {

constexpr size_t kMaxFrames = 96;
constexpr int kTries = 3;
constexpr size_t kMaxCharacters = 1024;
constexpr size_t kMaxLabel = GPUPROF_MAX_NAME_BYTES / StackReader::kMaxShown - 16;
constexpr size_t kMaxLineTable = 1 << 20;
constexpr size_t kMaxCachedBytes = 4 << 20;

// A freed object has a pointer or 0 in place of its count. An immortal one may have flags in the top bytes.
bool is_alive(const uint8_t* object) {
  return value_at<uint32_t>(object, 0) != 0 && value_at<uint16_t>(object, 4) == 0;
}

void append_utf8(uint32_t character, std::string& to) {
  if (character < 0x20 || (character >= 0x7f && character < 0xa0) || character > 0x10ffff) character = '?';
  if (character < 0x80) return to.push_back(static_cast<char>(character));
  const int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  to.push_back(static_cast<char>(0xff80U >> more | character >> (6 * more)));
  for (int i = more - 1; i >= 0; i--) to.push_back(static_cast<char>(0x80 | (character >> (6 * i) & 63)));
}

}  // namespace

Stack StackReader::read(Address thread_state) {
  counts_.read++;
  if (cached_bytes_ > kMaxCachedBytes) {
    codes_.clear();
    cached_bytes_ = 0;
  }
  for (int tries = 0; tries < kTries; tries++) {
    if (Stack stack; walk(thread_state) && describe(stack)) return stack;
  }
  counts_.torn++;
  return {};
}

bool StackReader::walk(Address thread_state) {
  const Python::Offsets& at = python_.offsets();
  const int minor = python_.symbols().minor;
  const size_t size = std::max({at.frame_previous, at.frame_code, at.frame_instruction, at.frame_owner & ~7UL}) + 8;
  frames_.clear();
  blocks_.clear();
  std::optional<Address> next = python_.top_frame(thread_state);
  // A generator that yields is cut off from its caller, and then seems to be the outermost frame.
  bool may_end = true;
  for (size_t seen = 0; next && *next != 0; seen++) {
    if (frames_.size() == kMaxFrames) return true;
    std::array<uint8_t, Python::kFrameBytes> frame{};
    if (seen == 2 * kMaxFrames + 1 || !blocks_.read(*next, frame.data(), size)) return false;
    next = value_at(frame.data(), at.frame_previous);
    // From 3.14 on, the lowest bits say how the reference is counted.
    const Address code = value_at(frame.data(), at.frame_code) & ~Address{3};
    if (minor == 10) {
      if (!is_alive(frame.data())) return false;
      frames_.push_back({code, 2 * uint64_t(std::max(0, value_at<int32_t>(frame.data(), at.frame_instruction)))});
      may_end = value_at(frame.data(), at.frame_owner) == 0;
      continue;
    }
    const uint8_t owner = frame[at.frame_owner];
    if (owner < GPUPROF_PY_OWNED_BY_C) frames_.push_back({code, value_at(frame.data(), at.frame_instruction)});
    may_end = minor == 11 ? owner != GPUPROF_PY_OWNED_BY_GENERATOR : owner >= GPUPROF_PY_OWNED_BY_C;
  }
  return next && may_end;
}

bool StackReader::describe(Stack& stack) {
  if (frames_.empty()) return true;
  pieces_.clear();
  for (const Frame& frame : frames_) pieces_.push_back(piece_at(frame.code, Python::kCodeBytes));
  code_bytes_.resize(frames_.size() * Python::kCodeBytes);
  if (!read_pieces(pieces_.data(), pieces_.size(), code_bytes_.data(), code_bytes_.size())) return false;

  std::string plumbing;  // Shown only if there is nothing else.
  size_t shown = 0;
  for (size_t i = 0; i < frames_.size(); i++) {
    const uint8_t* bytes = &code_bytes_[i * Python::kCodeBytes];
    Code* code = find_code(frames_[i].code, bytes);
    const std::optional<int64_t> line = code == nullptr ? std::nullopt : line_of(frames_[i], bytes, *code);
    if (!line) return false;
    // A whole program can run inside an import, so only the importer's own work is the loading of a module.
    stack.compiling = stack.compiling || code->compiler || (i == 0 && code->importer);
    if (code->plumbing ? i != 0 : shown++ >= kMaxShown) continue;
    std::string& to = code->plumbing ? plumbing : stack.frames;
    to.append(to.empty() ? "" : "\n").append(code->label).append(std::to_string(*line)).push_back(')');
  }
  if (shown == 0) stack.frames = std::move(plumbing);
  return true;
}

std::optional<StackReader::Identity> StackReader::identity_of(const uint8_t* code) const {
  const Python::Offsets& at = python_.offsets();
  if (!is_alive(code) || value_at(code, GPUPROF_PY_TYPE) != python_.symbols().code_type) return std::nullopt;
  return Identity{value_at(code, at.code_name), value_at(code, at.code_file), value_at(code, at.code_lines),
                  value_at<int32_t>(code, at.code_first_line)};
}

StackReader::Code* StackReader::find_code(Address address, const uint8_t* bytes) {
  const std::optional<Identity> identity = identity_of(bytes);
  if (!identity) return nullptr;
  if (const auto known = codes_.find(address); known != codes_.end() && known->second.identity == *identity) {
    return &known->second;
  }
  Code code;
  std::string name;
  std::string path;
  if (!read_string(identity->name, name) || !read_string(identity->file, path) ||
      !read_bytes(identity->lines, code.lines)) {
    return nullptr;
  }
  // Had it been freed meanwhile, any string of the workload's could have taken the place of its name.
  std::array<uint8_t, Python::kCodeBytes> again{};
  if (!read_memory(address, again.data(), again.size()) || !(identity_of(again.data()) == identity)) return nullptr;

  code.identity = *identity;
  code.plumbing = is_plumbing(path, name);
  code.compiler = is_compiler(path, name);
  code.importer = is_importer(path);
  name.resize(std::min(name.size(), kMaxLabel / 2));
  std::string_view file = short_path(path);
  file.remove_prefix(file.size() - std::min(file.size(), kMaxLabel - name.size()));
  code.label = name.append(" (").append(file).append(":");
  cached_bytes_ += sizeof code + code.label.size() + code.lines.size();
  return &(codes_[address] = std::move(code));
}

bool StackReader::read_string(Address address, std::string& into) const {
  std::array<uint8_t, GPUPROF_PY_STRING_STATE + 1> head{};
  if (!read_memory(address, head.data(), head.size())) return false;
  const uint64_t length = value_at(head.data(), GPUPROF_PY_SIZE);
  const uint8_t state = head.back();
  const size_t width = state >> 2 & 7;
  const bool compact = (state & 32) != 0;
  const bool ascii = (state & 64) != 0;
  // A subclass of str, which a code object may be given, keeps its text elsewhere.
  if (value_at(head.data(), GPUPROF_PY_TYPE) != python_.symbols().string_type || !compact || length > kMaxCharacters ||
      (width != 1 && width != 2 && width != 4)) {
    into = "?";
    return true;
  }
  const size_t wide_head = python_.symbols().minor < 12 ? 24 : 16;
  std::vector<uint8_t> text(length * width);
  if (length != 0 &&
      !read_memory(address + python_.offsets().ascii_size + (ascii ? 0 : wide_head), text.data(), text.size())) {
    return false;
  }
  for (size_t at = 0; at < text.size(); at += width) {
    uint32_t character = 0;
    memcpy(&character, &text[at], width);
    append_utf8(character, into);
  }
  return true;
}

bool StackReader::read_bytes(Address address, std::string& into) const {
  std::array<uint8_t, GPUPROF_PY_BYTES> head{};
  if (!read_memory(address, head.data(), head.size()) ||
      value_at(head.data(), GPUPROF_PY_TYPE) != python_.symbols().bytes_type) {
    return false;
  }
  const uint64_t size = value_at(head.data(), GPUPROF_PY_SIZE);
  if (size > kMaxLineTable) return false;
  into.resize(size);
  return size == 0 || read_memory(address + GPUPROF_PY_BYTES, into.data(), size);
}

std::optional<int64_t> StackReader::line_of(const Frame& frame, const uint8_t* bytes, Code& code) const {
  const bool old = python_.symbols().minor == 10;
  uint64_t offset = frame.instruction;
  if (!old) {
    offset -= frame.code + python_.offsets().code_size;
    // A frame that has yet to start points just before its code.
    if (offset == uint64_t{0} - 2) return code.identity.first_line;
    if (offset / 2 >= value_at(bytes, GPUPROF_PY_SIZE)) return std::nullopt;
  }
  if (std::exchange(code.offset, offset) != offset) {
    code.line = (old ? line_in_3_10 : line_since_3_11)(code.lines, code.identity.first_line, offset);
  }
  return code.line >= 0 && code.line <= INT32_MAX ? std::optional(code.line) : std::nullopt;
}

}  // namespace gpuprof::host
