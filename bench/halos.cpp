// Times halo exchanges of doubles between two ranks, and prints a row of median microseconds for
// each case. The contenders take turns. Before each exchange a rank rewrites its cells, as a
// stencil would.
//
//   halos block     a cube, cut along each axis in turn and periodic there: MPI's subarrays, a pack
//                   by hand, a shrewd one, and copse on a std::vector and on a SharedVector
//   halos faces     the same, but only the faces are rewritten, so they stay in the caches
//   halos rows      direct and buffered, by the bytes in a row
//   halos messages  gathered and packed, by the bytes in a face
#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/immovable.hpp"
#include "base/log.hpp"
#include "copse/arithmetic.hpp"
#include "copse/mpi.hpp"

namespace copse::bench {
namespace {

using Triple = std::array<int, 3>;

struct Box {
  Triple starts;
  Triple counts;
};

// A rank's half of an array. The faces are the lower and the upper one along the cut.
class Half {
 public:
  Half(const Distribution& distribution, int cut_axis, int rank) : axis(cut_axis), other(1 - rank) {
    const Subdomain part = distribution.subdomain(rank);
    size = part.size;
    for (int i = 0; i < 3; ++i) {
      extents[i] = static_cast<int>(part.axes[i].extent);
      block.starts[i] = static_cast<int>(distribution.axes[i].widths.lower);
      block.counts[i] = static_cast<int>(part.axes[i].cells);
    }
    const int width = block.starts[axis];
    const int cells = block.counts[axis];
    const auto slab = [&](int start) {
      Box box = block;
      box.starts[axis] = start;
      box.counts[axis] = width;
      return box;
    };
    faces = {slab(width), slab(cells)};
    halos = {slab(0), slab(width + cells)};
  }

  void for_each_row(double* array, const Box& box, auto visit) const {
    for (long i = box.starts[0]; i < box.starts[0] + box.counts[0]; ++i) {
      for (long j = box.starts[1]; j < box.starts[1] + box.counts[1]; ++j)
        visit(std::span(array + (i * extents[1] + j) * extents[2] + box.starts[2], box.counts[2]));
    }
  }

  int axis;
  int other;
  std::size_t size;
  Triple extents{};
  Box block{};
  std::array<Box, 2> faces{};
  std::array<Box, 2> halos{};
};

// An exchange by the MPI. Each side is one buffer of one datatype.
struct Messages {
  struct Side {
    double* data;
    int count;
    MPI_Datatype type;
  };

  void receive(int side, const Side& into) {
    MPI_Irecv(into.data, into.count, into.type, other, 1 - side, MPI_COMM_WORLD, &requests[side]);
  }
  void send(int side, const Side& from) {
    MPI_Isend(from.data, from.count, from.type, other, side, MPI_COMM_WORLD, &requests[2 + side]);
  }
  void wait() { MPI_Waitall(4, requests.data(), statuses.data()); }

  int other;
  std::array<MPI_Request, 4> requests{};
  std::array<MPI_Status, 4> statuses{};
};

class BySubarrays : Immovable {
 public:
  BySubarrays(const Half& half, double* array) : array_(array), messages_{half.other} {
    for (int i = 0; const Box& box : {half.halos[0], half.halos[1], half.faces[0], half.faces[1]}) {
      MPI_Type_create_subarray(3, half.extents.data(), box.counts.data(), box.starts.data(),
                               MPI_ORDER_C, MPI_DOUBLE, &types_[i]);
      MPI_Type_commit(&types_[i++]);
    }
  }
  ~BySubarrays() {
    for (MPI_Datatype& type : types_) MPI_Type_free(&type);
  }

  void operator()() {
    for (int side = 0; side < 2; ++side) messages_.receive(side, {array_, 1, types_[side]});
    for (int side = 0; side < 2; ++side) messages_.send(side, {array_, 1, types_[2 + side]});
    messages_.wait();
  }

 private:
  double* array_;
  Messages messages_;
  std::array<MPI_Datatype, 4> types_{};
};

// A shrewd one knows that the first axis needs no packing, and sends whole planes.
class ByHand {
 public:
  ByHand(const Half& half, double* array, bool is_shrewd)
      : half_(half),
        array_(array),
        sends_planes_(is_shrewd && half.axis == 0),
        messages_{half.other},
        count_(half.faces[0].counts[0] * half.faces[0].counts[1] * half.faces[0].counts[2]) {
    buffers_.fill(std::vector<double>(count_));
  }

  void operator()() {
    for (int side = 0; side < 2; ++side) messages_.receive(side, place_of(half_.halos[side], side));
    for (int side = 0; side < 2; ++side) {
      pair_up(half_.faces[side], 2 + side, [](double cell, double& packed) { packed = cell; });
      messages_.send(side, place_of(half_.faces[side], 2 + side));
    }
    messages_.wait();
    for (int side = 0; side < 2; ++side)
      pair_up(half_.halos[side], side, [](double& cell, double packed) { cell = packed; });
  }

 private:
  Messages::Side place_of(const Box& box, int buffer) {
    if (!sends_planes_) return {buffers_[buffer].data(), count_, MPI_DOUBLE};
    const int plane = half_.extents[1] * half_.extents[2];
    return {array_ + static_cast<long>(box.starts[0]) * plane, plane, MPI_DOUBLE};
  }

  void pair_up(const Box& box, int buffer, auto copy) {
    if (sends_planes_) return;
    double* packed = buffers_[buffer].data();
    if (box.counts[2] == 1)
      return half_.for_each_row(array_, box,
                                [&](std::span<double> row) { copy(row[0], *packed++); });
    half_.for_each_row(array_, box, [&](std::span<double> row) {
      // NOLINTNEXTLINE(misc-const-correctness): an unpacking copy writes it
      for (double& cell : row) copy(cell, *packed++);
    });
  }

  const Half& half_;
  double* array_;
  bool sends_planes_;
  Messages messages_;
  int count_;
  std::array<std::vector<double>, 4> buffers_;
};

struct Contender {
  double* array;
  std::function<void()> exchange;
};

// An exchange takes as long as its slower rank.
void race(const Communicator& world, const std::string& title, const Half& half,
          bool rewrites_block, const std::vector<Contender>& contenders) {
  constexpr std::size_t rounds = 41;
  std::vector<double> times(contenders.size() * rounds);
  double stamp = 0;
  const auto sample = [&](const Contender& contender) {
    stamp += 10;
    const auto fill = [&](const Box& box, double value) {
      half.for_each_row(contender.array, box,
                        [&](std::span<double> row) { std::ranges::fill(row, value); });
    };
    if (rewrites_block) fill(half.block, stamp);
    for (int side = 0; side < 2; ++side) fill(half.faces[side], stamp + 2 * world.rank() + side);
    world.run(barrier());
    const Clock::time_point start = Clock::now();
    contender.exchange();
    const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
    for (int side = 0; side < 2; ++side) {
      half.for_each_row(contender.array, half.halos[side], [&](std::span<double> row) {
        if (std::ranges::count(row, stamp + 2 * half.other + 1 - side) != std::ssize(row))
          fail(Fault::mismatch, "a wrong value has come");
      });
    }
    return taken.count();
  };
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      sample(contenders[i]);
      times[i * rounds + round] = sample(contenders[i]);
    }
  }
  world.run(allreduce(times, times, Operator::max));
  if (world.rank() != 0) return;
  fmt::print("figures {}", title);
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const std::span own = std::span(times).subspan(i * rounds, rounds);
    std::ranges::sort(own);
    fmt::print(" {:.2f}", own[rounds / 2]);
  }
  fmt::print("\n");
}

void race_on_cube(const Communicator& world, std::size_t cells, int axis, bool rewrites_block) {
  Distribution cube{std::vector<Axis>(3, {.cells = cells, .widths = {1, 1}})};
  cube.axes[axis].ranks = 2;
  cube.axes[axis].periodic = true;
  const Half half(cube, axis, world.rank());
  std::vector<double> ordinary(half.size);
  SharedVector<double> shared(half.size);
  BySubarrays by_subarrays(half, ordinary.data());
  const Halo on_ordinary(world, cube, {ordinary});
  const Halo on_shared(world, cube, {shared});
  race(world, fmt::format("{}/{}", cells, axis), half, rewrites_block,
       {{ordinary.data(), std::ref(by_subarrays)},
        {ordinary.data(), ByHand(half, ordinary.data(), false)},
        {ordinary.data(), ByHand(half, ordinary.data(), true)},
        {ordinary.data(), [&] { on_ordinary.exchange(); }},
        {shared.data(), [&] { on_shared.exchange(); }}});
}

void race_routes(const Communicator& world, std::size_t rows, std::size_t row_bytes,
                 std::array<HaloRoute, 2> routes) {
  const std::size_t width = row_bytes / sizeof(double);
  const Distribution strip{
      {{.cells = 1}, {.cells = rows}, {2 * (2 * width + 64), 2, {width, width}, true}}};
  const Half half(strip, 2, world.rank());
  SharedVector<double> array(half.size);
  const Halo first(world, strip, {array}, {.route = routes[0]});
  const Halo second(world, strip, {array}, {.route = routes[1]});
  race(world, fmt::format("{}x{}", rows, row_bytes), half, false,
       {{array.data(), [&] { first.exchange(); }}, {array.data(), [&] { second.exchange(); }}});
}

void measure(std::string_view pattern) {
  using enum HaloRoute;
  const MpiRuntime runtime(MPI_COMM_WORLD);
  const Communicator world = runtime.world();
  if (world.size() != 2) fail(Fault::argument, "it needs 2 ranks");
  if (pattern == "rows") {
    for (std::size_t bytes = 8; bytes <= 4 * kib; bytes *= 2)
      race_routes(world, 128 * kib / bytes, bytes, {direct, buffered});
  } else if (pattern == "messages") {
    for (std::size_t bytes = kib; bytes <= 4 * mib; bytes *= 4)
      race_routes(world, 1, bytes, {gathered, packed});
  } else if (pattern == "block" || pattern == "faces") {
    for (const std::size_t cells : {64, 128, 256}) {
      for (int axis = 0; axis < 3; ++axis) race_on_cube(world, cells, axis, pattern == "block");
    }
  } else {
    fail(Fault::argument, "usage: mpiexec -n 2 halos block|faces|rows|messages");
  }
}

}  // namespace
}  // namespace copse::bench

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  copse::bench::measure(argc == 2 ? argv[1] : "");
  return MPI_Finalize();
} catch (...) {
  copse::notice(copse::Error::current().what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
