// How a script's work reaches the driver: through its real entry points, where light mode can intercept it.
#pragma once

#include "standin/driver/entries.h"
#include "standin/load/script.h"

namespace standin::load {

using driver::Arguments;
using driver::Entry;
using driver::words;
using Act = std::function<cuda::Result(const Arguments&)>;

// Calls the entry point, or its variant for the per-thread default stream if this thread has chosen that.
// `act` is what the driver then does.
cuda::Result call(Entry entry, const Arguments& arguments, driver::Stream& stream, const Act& act);
// The same, for what cannot fail.
void call_to(Entry entry, const Arguments& arguments, driver::Stream& stream, const std::function<void()>& act);

// Null if this thread has chosen a default stream.
cuda::Handle handle_of(driver::Stream& stream);
Entry entry_named(const std::string& symbol);

void submit(driver::Stream& stream, const Work& work);
Exec* instantiate(Graph graph, driver::Stream& stream, Entry entry = Entry::cuGraphInstantiateWithFlags);
// Returns false if the launch fails.
bool launch(Exec& exec, driver::Stream& stream);

Commands call_commands();
Action every_variant(Words& words, const Block& block);

}  // namespace standin::load
