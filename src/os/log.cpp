#include "os/log.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdio>
#include <sstream>

#include "os/process.hpp"

namespace kerna {
namespace {

constexpr std::array<std::string_view, 3> topic_names{"compile", "cache", "copy"};
using Topics = std::bitset<topic_names.size()>;

Topics chosen_topics() {
  Topics topics;
  std::istringstream words(environment("KERNA_LOG").value_or(""));
  for (std::string word; std::getline(words, word, ',');) {
    std::erase(word, ' ');
    const auto* name = std::ranges::find(topic_names, word);
    if (name != topic_names.end()) {
      topics.set(static_cast<size_t>(name - topic_names.begin()));
    } else if (!word.empty() && word != "0") {
      topics.set();
      if (word == "1" || word == "all") continue;
      print_line(
          text("KERNA_LOG has no topic \"{}\", so all are shown; it takes 0, 1, or any of {}.",
               word, join(topic_names, ",")));
    }
  }
  return topics;
}

}  // namespace

void print_line(std::string message) {
  std::ranges::replace_if(
      message, [](unsigned char c) { return c < ' '; }, '?');
  std::fputs(text("kerna: {}\n", message).c_str(), stderr);
}

bool is_logged(Topic topic) {
  static const Topics topics = chosen_topics();
  return topics[static_cast<size_t>(topic)];
}

void write_log_line(Topic topic, const std::string& message) {
  print_line(text("{}: {}", topic_names[static_cast<size_t>(topic)], message));
}

}  // namespace kerna
