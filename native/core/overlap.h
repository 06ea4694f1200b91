// The one rule for work that runs side by side: each instant is split evenly among all that runs in it.
#pragma once

#include <algorithm>
#include <vector>

#include "core/clock.h"

namespace gpuprof {

// Cuts time at every start and end, and calls visit(piece, the items that run in it) where any do.
// The items have a `span`, and are sorted by its start. `running` is scratch space.
template <class Item, class Visit>
void for_each_piece(const Item* next, const Item* last, std::vector<const Item*>& running, Visit visit) {
  running.clear();
  for (uint64_t from = 0; next != last || !running.empty();) {
    if (running.empty()) from = next->span.start;
    for (; next != last && next->span.start <= from; next++) running.push_back(next);
    uint64_t to = next == last ? UINT64_MAX : next->span.start;
    for (const Item* item : running) to = std::min(to, item->span.end);
    if (from < to) visit(Span{from, to}, running);
    const auto ended = [to](const Item* item) { return item->span.end <= to; };
    running.erase(std::remove_if(running.begin(), running.end(), ended), running.end());
    from = to;
  }
}

// Part number `index` of `count` even parts, which add up to `ns` exactly.
inline uint64_t even_part(uint64_t ns, size_t count, size_t index) {
  return count == 1 ? ns : ns / count + (index < ns % count ? 1 : 0);
}

}  // namespace gpuprof
