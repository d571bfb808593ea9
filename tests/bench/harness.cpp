#include "harness.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>

namespace bench {
namespace {

constexpr size_t kFewestRounds = 5, kMostRounds = 301;

std::string json(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
  return (std::ostringstream() << std::quoted(text)).str();
}

std::vector<std::vector<double>> take_samples(const Comparison& comparison) {
  const std::vector<Contender>& contenders = comparison.contenders;
  for (const Contender& contender : contenders) contender.sample();

  std::vector<std::vector<double>> samples(contenders.size());
  double spent = 0;
  for (size_t round = 0;
       round < kFewestRounds || (round < kMostRounds && spent < comparison.budget_seconds);
       ++round) {
    spent += seconds_for([&] {
      for (size_t turn = 0; turn < contenders.size(); ++turn) {
        const size_t index = (round + turn) % contenders.size();
        samples[index].push_back(contenders[index].sample());
      }
    });
  }
  return samples;
}

}  // namespace

void Suite::run(const std::string& work, const std::function<void()>& body) {
  const auto matches = [&](const std::string& part) { return work.find(part) != work.npos; };
  if (!filters_.empty() && std::none_of(filters_.begin(), filters_.end(), matches)) return;
  work_ = work;
  try {
    body();
  } catch (const Skipped& skipped) {
    print("\"skipped\": " + json(skipped.reason));
  } catch (const std::exception& error) {
    has_failed_ = true;
    print("\"failed\": " + json(error.what()));
  }
}

void Suite::compare(const Comparison& comparison) const {
  const auto samples = take_samples(comparison);
  const kerna_device_info device = kerna::device().info();

  std::ostringstream out;
  out << std::boolalpha
      << "\"device\": " << json(std::string(device.name) + " (" + device.id + ")");
  if (comparison.bytes != 0) out << ", \"bytes\": " << comparison.bytes;
  if (!comparison.note.empty()) out << ", \"note\": " << json(comparison.note);
  out << ", \"targets\": [";
  for (const Target& target : comparison.targets) {
    out << (&target == comparison.targets.data() ? "" : ", ") << "{\"peer\": " << json(target.peer)
        << ", \"at_most\": " << target.at_most << ", \"aim\": " << target.is_aim << "}";
  }
  out << "], \"seconds\": {";
  for (size_t index = 0; index < samples.size(); ++index) {
    out << (index == 0 ? "" : ", ") << json(comparison.contenders[index].name) << ": [";
    for (size_t round = 0; round < samples[index].size(); ++round) {
      out << (round == 0 ? "" : ", ") << samples[index][round];
    }
    out << "]";
  }
  print(out.str() + "}");
}

void Suite::report_bytes(uint64_t used, uint64_t at_most) const {
  print("\"used_bytes\": " + std::to_string(used) +
        ", \"at_most_bytes\": " + std::to_string(at_most));
}

void Suite::print(const std::string& fields) const {
  std::cout << "{\"work\": " << json(work_) << ", " << fields << "}" << std::endl;
}

bool is_cuda(const kerna::Context& context) {
  return context.device().info().backend == KERNA_BACKEND_CUDA;
}

void require(bool is_right, const std::string& contender) {
  if (!is_right) throw std::runtime_error("the result from " + contender + " is wrong");
}

std::vector<float> random_floats(size_t count) {
  std::minstd_rand engine(std::random_device{}());
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

void fill_random(void* memory, size_t bytes) {
  // The standard engines take seconds for a gibibyte.
  uint64_t state = std::random_device{}();
  std::generate_n(static_cast<uint32_t*>(memory), bytes / 4, [&] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<uint32_t>(state >> 32);
  });
}

}  // namespace bench
