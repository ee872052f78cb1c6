// Times the packing of a face of doubles on the first GPU, as the median of alternating samples: by
// copse's kernel, by cudaMemcpy3DAsync, and as a plain copy of as many bytes.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "gpu/batch.hpp"

namespace copse::bench {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) fail(Fault::resource, "CUDA: {}", cudaGetErrorString(result));
}

std::array<double, 3> microseconds_of(const std::array<std::function<void()>, 3>& contenders) {
  constexpr int repeats = 20;
  std::array<std::array<double, 21>, 3> samples{};
  for (std::size_t round = 0; round < samples[0].size(); ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const Clock::time_point start = Clock::now();
      for (int repeat = 0; repeat < repeats; ++repeat) contenders[i]();
      check(cudaDeviceSynchronize());
      samples[i][round] =
          std::chrono::duration<double, std::micro>(Clock::now() - start).count() / repeats;
    }
  }
  std::array<double, 3> medians{};
  for (std::size_t i = 0; i < medians.size(); ++i) {
    std::ranges::sort(samples[i]);
    medians[i] = samples[i][samples[i].size() / 2];
  }
  return medians;
}

// Of a cube of so many cells, with halos as wide as the face.
void race(gpu::Device& device, std::size_t cells, std::size_t width, int axis) {
  const std::size_t extent = cells + 2 * width;
  const std::size_t pitch = extent * sizeof(double);
  std::array counts{cells, cells, cells};
  counts.at(axis) = width;
  const std::size_t row_bytes = counts[2] * sizeof(double);
  const std::size_t bytes = row_bytes * counts[1] * counts[0];
  const gpu::Buffer array = gpu::take_buffer(device, gpu::Memory::device, pitch * extent * extent);
  const gpu::Buffer packed = gpu::take_buffer(device, gpu::Memory::device, bytes);

  const auto as_stride = [](std::size_t length) { return static_cast<std::ptrdiff_t>(length); };
  datav::Move move = datav::Move::of(
      array.get() + width * (pitch * extent + pitch + sizeof(double)), packed.get(), row_bytes);
  move.repeat(counts[1], as_stride(pitch), as_stride(row_bytes));
  move.repeat(counts[0], as_stride(pitch * extent), as_stride(row_bytes * counts[1]));
  const gpu::Batch batch(device, {&move, 1});
  const cudaMemcpy3DParms box{.srcPos = {width * sizeof(double), width, width},
                              .srcPtr = {array.get(), pitch, pitch, extent},
                              .dstPtr = {packed.get(), row_bytes, row_bytes, counts[1]},
                              .extent = {row_bytes, counts[1], counts[0]},
                              .kind = cudaMemcpyDeviceToDevice};

  const auto [own, rival, plain] = microseconds_of(
      {[&] { batch.launch(nullptr); }, [&] { check(cudaMemcpy3DAsync(&box)); },
       [&] {
         check(cudaMemcpyAsync(packed.get(), array.get(), bytes, cudaMemcpyDeviceToDevice));
       }});
  fmt::print("{:5} {:5} {:4} {:9.2f} {:9.2f} {:9.2f} {:9.2f} {:8.0f}%\n", cells, width, axis, own,
             rival, plain, rival / own, 100 * plain / own);
}

}  // namespace
}  // namespace copse::bench

int main() try {
  copse::gpu::Device* const device = copse::gpu::module().device(0);
  if (device == nullptr) copse::fail(copse::Fault::resource, "there is no GPU");
  fmt::print("cells width axis  copse us     3D us  plain us  gain, 3D  of plain\n");
  for (const auto& [cells, width] : {std::pair{256, 1}, {512, 1}, {512, 4}, {512, 32}}) {
    for (int axis = 0; axis < 3; ++axis) copse::bench::race(*device, cells, width, axis);
  }
} catch (...) {
  copse::notice(copse::Error::current().what());
  return 1;
}
