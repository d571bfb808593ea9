// Upload, kernel and download of pinned memory: in chunks on streams, against one after another.
#include <algorithm>
#include <cmath>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int64_t kCount = kGiB / sizeof(uint32_t), kChunks = 32, kChunk = kCount / kChunks;
constexpr uint32_t kFactor = 1664525, kOffset = 1013904223;

// Its length is set by `steps`, and yet the host can check every element at once.
constexpr const char* kSource = R"(
#ifdef __OPENCL_VERSION__
__kernel void scramble(__global unsigned* data, unsigned factor, unsigned offset, int steps) {
  const size_t i = get_global_id(0);
#else
extern "C" __global__ void scramble(unsigned* data, unsigned factor, unsigned offset, int steps) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
#endif
  unsigned value = data[i];
  for (int step = 0; step < steps; ++step) value = value * factor + offset;
  data[i] = value;
})";

class Pipeline {
 public:
  Pipeline() {
    for (kerna::Stream& stream : streams_) stream = kerna::Stream(context_);
    fill_random(input_.host(), kGiB);
  }

  // Makes the kernel take as long as the upload, and says what each stage takes.
  std::string calibrate() {
    const double up = stage([&] { data_.copy_from(input_); });
    const double down = stage([&] { output_.copy_from(data_); });
    const auto kernel = [&] { return stage([&] { scramble(data_, kerna::Stream()); }); };
    for (int attempt = 0; attempt < 4; ++attempt) {
      steps_ = std::max(1, static_cast<int>(std::lround(steps_ * up / kernel())));
    }
    const auto microseconds = [](double seconds) {
      return std::to_string(std::lround(seconds * 1e6)) + " us";
    };
    const auto spare = kerna::empty<uint32_t>(context_, kCount);
    // No pipeline can beat this, and on some hosts the two directions slow each other.
    const double both = stage([&] {
      spare.copy_from(input_, streams_[0]);
      output_.copy_from(data_, streams_[1]);
    });
    return "alone: up " + microseconds(up) + ", kernel " + microseconds(kernel()) + ", down " +
           microseconds(down) + "; up and down at once " + microseconds(both);
  }

  void in_sequence() const {
    data_.copy_from(input_);
    scramble(data_, kerna::Stream());
    output_.copy_from(data_);
    context_.synchronize();
  }

  // Kerna orders each chunk's three steps, since they use the same bytes.
  void with_a_stream_for_each_stage() const {
    for (int64_t index = 0; index < kChunks; ++index) {
      enqueue_chunk(index, streams_[0], streams_[1], streams_[2]);
    }
    context_.synchronize();
  }

  void with_chunks_dealt_to_streams() const {
    for (int64_t index = 0; index < kChunks; ++index) {
      const kerna::Stream& stream = streams_[index % streams_.size()];
      enqueue_chunk(index, stream, stream, stream);
    }
    context_.synchronize();
  }

  Contender verified(const std::string& name, void (Pipeline::*work)() const) const {
    data_.fill(0);
    output_.copy_from(data_);
    context_.synchronize();
    (this->*work)();

    uint32_t factor = 1, offset = 0;
    for (int step = 0; step < steps_; ++step) {
      factor *= kFactor;
      offset = offset * kFactor + kOffset;
    }
    const uint32_t* input = input_.host();
    require(std::equal(input, input + kCount, output_.host(),
                       [&](uint32_t in, uint32_t out) { return out == in * factor + offset; }),
            name);
    return {name, [this, work] { return seconds_for([&] { (this->*work)(); }); }};
  }

 private:
  void enqueue_chunk(int64_t index, const kerna::Stream& up, const kerna::Stream& compute,
                     const kerna::Stream& down) const {
    const auto chunk = data_.slice(0, index * kChunk, kChunk);
    chunk.copy_from(input_.slice(0, index * kChunk, kChunk), up);
    scramble(chunk, compute);
    output_.slice(0, index * kChunk, kChunk).copy_from(chunk, down);
  }

  void scramble(const kerna::Array<uint32_t>& data, const kerna::Stream& stream) const {
    kernel_(kerna::threads(data.size(), 256).on(stream), data, kFactor, kOffset, steps_);
  }

  template <class Enqueue>
  double stage(Enqueue enqueue) const {
    const auto run = [&] {
      enqueue();
      context_.synchronize();
    };
    run();
    return seconds_for(run, 2);
  }

  kerna::Context context_{kerna::device()};
  std::array<kerna::Stream, 4> streams_;
  kerna::Function kernel_ = kerna::Module::compile(
      context_, kSource,
      {.format = is_cuda(context_) ? kerna::Format::cuda : kerna::Format::opencl})["scramble"];
  kerna::Array<uint32_t> input_ = kerna::empty<uint32_t>(context_, kCount, kerna::Memory::pinned);
  kerna::Array<uint32_t> output_ = kerna::empty<uint32_t>(context_, kCount, kerna::Memory::pinned);
  kerna::Array<uint32_t> data_ = kerna::empty<uint32_t>(context_, kCount);
  int steps_ = 16;
};

void pipeline(const Suite& suite) {
  if (kerna::device().info().shares_host_memory) {
    throw Skipped{"this device's copies and kernels share the same cores"};
  }
  Pipeline pipeline;
  const std::string stages = pipeline.calibrate();
  suite.compare({.contenders = {pipeline.verified("kerna", &Pipeline::with_a_stream_for_each_stage),
                                pipeline.verified("kerna, chunks dealt out",
                                                  &Pipeline::with_chunks_dealt_to_streams),
                                pipeline.verified("in sequence", &Pipeline::in_sequence)},
                 .targets = {{"in sequence", 0.5}},
                 .bytes = kGiB,
                 .note = stages});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Suite suite(argc, argv);
  suite.run("1 GiB pinned pipeline on streams", [&] { bench::pipeline(suite); });
  return suite.exit_status();
}
