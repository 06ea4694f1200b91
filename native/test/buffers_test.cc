#include "cuda/cupti/buffers.h"

#include "test/harness/check.h"

namespace gpuprof::test {
namespace {

TEST(buffers_stop_at_their_budget_unless_refusing_one_could_crash_cupti) {
  constexpr size_t kBudget = size_t{128} << 20;
  for (const bool may_refuse : {true, false}) {
    cuda::Buffers buffers;
    buffers.set_policy({false, may_refuse});
    std::vector<uint8_t*> lent;
    for (size_t bytes = 0; bytes < kBudget;) {
      const cuda::Buffers::Buffer buffer = buffers.lend();
      CHECK(buffer.data != nullptr);
      lent.push_back(buffer.data);
      bytes += buffer.size;
    }
    lent.push_back(buffers.lend().data);
    CHECK_EQ(lent.back() == nullptr, may_refuse);
    for (uint8_t* data : lent) buffers.take_back(data);
    CHECK_EQ(buffers.lent(), 0U);
  }
}

using Backlog = cuda::Buffers::Backlog;

TEST(buffers_that_one_thread_borrows_and_never_returns_are_a_backlog) {
  constexpr size_t kLimit = size_t{64} << 20;
  cuda::Buffers buffers;
  std::vector<uint8_t*> lent;
  uint64_t now = 0;
  for (size_t bytes = 0; bytes < kLimit; now += kSecond) {
    const cuda::Buffers::Buffer buffer = buffers.lend(now);
    lent.push_back(buffer.data);
    bytes += buffer.size;
    if (now < 10 * kSecond) std::thread([&] { buffers.take_back(buffers.lend(now).data); }).join();
    const Backlog lasting = bytes < kLimit ? Backlog::kBearable : Backlog::kTooMuch;
    CHECK(buffers.backlog(now) == (now < 3 * kSecond ? Backlog::kNone : lasting));
  }
  for (uint8_t* data : lent) buffers.take_back(data);
  CHECK(buffers.backlog(now) == Backlog::kNone);
}

TEST(buffers_are_a_backlog_though_one_came_back_as_the_budget_ran_out) {
  cuda::Buffers buffers;
  std::vector<uint8_t*> lent;
  while (uint8_t* data = buffers.lend(kSecond).data) lent.push_back(data);
  buffers.take_back(lent.back());
  lent.back() = buffers.lend(2 * kSecond).data;
  CHECK(buffers.lend(3 * kSecond).data == nullptr);
  CHECK(buffers.backlog(3 * kSecond) == Backlog::kNone);
  CHECK(buffers.backlog(4 * kSecond) == Backlog::kTooMuch);
  for (uint8_t* data : lent) buffers.take_back(data);
}

TEST(buffers_that_come_back_late_but_steadily_are_no_backlog) {
  constexpr size_t kQueued = 10;
  cuda::Buffers buffers;
  std::vector<uint8_t*> lent;
  for (size_t second = 0; second < 100; second++) {
    lent.push_back(buffers.lend(second * kSecond).data);
    if (second < kQueued) continue;
    buffers.take_back(lent[second - kQueued]);
    CHECK(buffers.backlog(second * kSecond) == Backlog::kNone);
  }
  for (size_t i = lent.size() - kQueued; i < lent.size(); i++) buffers.take_back(lent[i]);
}

}  // namespace
}  // namespace gpuprof::test
