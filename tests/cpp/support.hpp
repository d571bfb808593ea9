#pragma once

#include <kerna/kerna.hpp>

#include "harness.h"

// The statement throws a kerna::Error with this status, whose message has each of the words.
#define EXPECT_THROWS(statement, expected, ...) \
  try {                                         \
    statement;                                  \
    EXPECT(false, "%s", "nothing was thrown");  \
  } catch (const kerna::Error& error) {         \
    EXPECT_EQUAL(error.status(), expected);     \
    EXPECT_WORDS(error.what(), __VA_ARGS__);    \
  }

#define EXPECT_TRUE(...) EXPECT((__VA_ARGS__), "%s", #__VA_ARGS__)

using Floats = std::vector<float>;
using Extents = std::vector<int64_t>;

struct Particle {
  float mass;
  int32_t charge;
};

inline kerna::Context new_context() { return kerna::Context(kerna::Device(tested.device)); }

inline Floats random_vector(size_t count) {
  const float* values = random_floats(count);
  return Floats(values, values + count);
}
