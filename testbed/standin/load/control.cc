// Commands for loops, threads, processes and the console.
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "standin/load/script.h"

namespace standin::load {
namespace {

void print(FILE* to, const std::string& line) {
  fprintf(to, "%s\n", line.c_str());
  fflush(to);
}

void wait_for_children() {
  int status = 0;
  while (wait(&status) > 0) {
    if (status == 0) continue;
    print(stderr, "load: a child failed");
    exit(1);
  }
}

Action repeat(Words& words, const Block& block) {
  return [rounds = words.number(), body = block()](Thread& thread) {
    for (uint64_t round = 0; round < rounds; round++) body(thread);
  };
}

Action repeat_for(Words& words, const Block& block) {
  return [ns = words.duration(), body = block()](Thread& thread) {
    for (const uint64_t end = now() + ns; now() < end;) body(thread);
  };
}

void run_thread(const Action& body, Thread& thread) {
  try {
    body(thread);
  } catch (const Mistake& mistake) {
    print(stderr, std::string("load: ") + mistake.what());
    _exit(2);
  }
}

std::thread spawn(const Action& body, const Thread& parent) {
  Thread own{parent.device, parent.stream_number, {}, {}, parent.graphs};
  return std::thread([&body, own]() mutable { run_thread(body, own); });
}

Action threads(Words& words, const Block& block) {
  return [count = words.number(), body = block()](Thread& parent) {
    std::vector<std::thread> running(count);
    for (std::thread& thread : running) thread = spawn(body, parent);
    for (std::thread& thread : running) thread.join();
  };
}

// It takes two blocks.
Action both(Words&, const Block& block) {
  const Action first = block();
  return [first, second = block()](Thread& thread) {
    std::thread other = spawn(second, thread);
    run_thread(first, thread);
    other.join();
  };
}

// Flags are made while the script is compiled, on one thread.
std::atomic<bool>* flag_named(const std::string& name) {
  static auto& flags = *new std::map<std::string, std::atomic<bool>>;
  return &flags[name];
}

Action post(Words& words, const Block&) {
  return [flag = flag_named(words.word())](Thread&) { *flag = true; };
}

Action await_post(Words& words, const Block&) {
  return [flag = flag_named(words.word())](Thread&) {
    while (!*flag) sleep_until(now() + kMillisecond);
  };
}

Action until_posted(Words& words, const Block& block) {
  const std::atomic<bool>* flag = flag_named(words.word());
  return [flag, body = block()](Thread& thread) {
    while (!*flag) body(thread);
  };
}

Action fork_child(Words&, const Block& block) {
  return [body = block()](Thread& thread) {
    const pid_t child = fork();
    if (child < 0) throw Mistake("fork failed");
    if (child != 0) return;
    body(thread);
    finish();
  };
}

Action wait_children(Words&, const Block&) {
  return [](Thread&) { wait_for_children(); };
}

Action sleep_for(Words& words, const Block&) {
  return [ns = words.duration()](Thread&) { sleep_until(now() + ns); };
}

Action speak(FILE* to, Words& words) {
  return [to, text = words.rest()](Thread&) {
    std::string line;
    for (Words said(text); !said.empty();) {
      line.append(line.empty() ? "" : " ").append(said.flag("%p") ? std::to_string(getpid()) : said.word());
    }
    print(to, line);
  };
}

Action say(Words& words, const Block&) { return speak(stdout, words); }
Action warn(Words& words, const Block&) { return speak(stderr, words); }

Action await_stdin(Words&, const Block&) {
  return [](Thread&) {
    for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) {
    }
  };
}

Action set_variable(Words& words, const Block&) {
  const std::string name = words.word();
  return [name, value = words.rest()](Thread&) { setenv(name.c_str(), value.c_str(), 1); };
}

Action rename_thread(Words& words, const Block&) {
  return [name = words.word()](Thread&) { prctl(PR_SET_NAME, name.c_str()); };
}

Action open_library(Words& words, const Block&) {
  return [path = words.rest()](Thread&) {
    if (dlopen(path.c_str(), RTLD_LAZY) == nullptr) throw Mistake(dlerror());
  };
}

Action exit_now(Words& words, const Block&) {
  return [code = static_cast<int>(words.number())](Thread&) { exit(code); };
}

Action exec_shell(Words& words, const Block&) {
  return [command = words.rest()](Thread&) {
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    throw Mistake("exec failed");
  };
}

Action raise_signal(Words& words, const Block&) {
  return [signal = static_cast<int>(words.number())](Thread&) { kill(getpid(), signal); };
}

Action times(Words&, const Block&) {
  return [](Thread&) {
    for (const auto& [name, ns] : driver::kernel_times()) dprintf(1, "%s_ns=%s\n", name, std::to_string(ns).c_str());
  };
}

Action stats(Words&, const Block&) {
  return [](Thread&) {
    const driver::Totals ran = driver::totals();
    const driver::Objects objects = driver::objects();
    const std::pair<const char*, uint64_t> figures[] = {
        {"kernels=", ran.kernels},
        {" replays=", ran.replays},
        {" tracing=", driver::tool() != nullptr && driver::tool()->traces_kernels() ? 1 : 0},
        {" instrumented=", ran.instrumented_replays},
        {" objects=", objects.living},
        {" graphs=", objects.graphs},
        {" cloned_nodes=", objects.most_cloned_nodes},
        {" instrumented_nodes=", objects.most_instrumented_nodes},
        {" paddings=", ran.paddings},
        {" most_events=", objects.most_events},
    };
    std::string line;
    for (const auto& [label, value] : figures) line += label + std::to_string(value);
    print(stdout, line);
  };
}

}  // namespace

void finish() {
  wait_for_children();
  driver::drain();
  exit(0);
}

Commands control_commands() {
  return {{"repeat", repeat},
          {"for", repeat_for},
          {"threads", threads},
          {"both", both},
          {"post", post},
          {"await", await_post},
          {"until", until_posted},
          {"fork", fork_child},
          {"wait", wait_children},
          {"sleep", sleep_for},
          {"say", say},
          {"warn", warn},
          {"await-stdin", await_stdin},
          {"setenv", set_variable},
          {"dlopen", open_library},
          {"rename", rename_thread},
          {"exit", exit_now},
          {"exec", exec_shell},
          {"raise", raise_signal},
          {"times", times},
          {"stats", stats}};
}

}  // namespace standin::load
