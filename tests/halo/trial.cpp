#include "halo/trial.hpp"

#include <random>

namespace copse::test {
namespace {

struct Cell {
  enum class Kind : std::uint8_t { owned, updated, untouched };

  Kind kind = Kind::owned;
  std::size_t global = 0;
  int halos = 0;  // the axes along which it lies outside the block
};

// The cells along one axis of a rank's array.
std::vector<Cell> line_of(const Axis& axis, int coordinate, Widths updated) {
  const auto length = [&](int block) -> std::size_t {
    if (!axis.blocks.empty()) return axis.blocks[block];
    return axis.cells / axis.ranks + (std::cmp_less(block, axis.cells % axis.ranks) ? 1 : 0);
  };
  std::size_t before = 0;
  for (int block = 0; block < coordinate; ++block) before += length(block);
  const std::size_t begin = axis.widths.lower;
  const std::size_t end = begin + length(coordinate);
  std::vector<Cell> line;
  for (std::size_t i = 0; i < end + axis.widths.upper; ++i) {
    const bool exists = axis.periodic || (before + i >= begin && before + i < begin + axis.cells);
    if (i >= begin && i < end) {
      line.push_back({Cell::Kind::owned, before + i - begin});
    } else if (exists && i + updated.lower >= begin && i < end + updated.upper) {
      line.push_back({Cell::Kind::updated, (before + i + axis.cells - begin) % axis.cells, 1});
    } else {
      line.push_back({Cell::Kind::untouched});
    }
  }
  return line;
}

std::vector<Cell> cells_of(const HaloCase& given, int rank) {
  const std::vector<Axis>& axes = given.distribution.axes;
  std::vector<int> coordinates(axes.size());
  for (std::size_t i = axes.size(); i-- > 0; rank /= axes[i].ranks)
    coordinates[i] = rank % axes[i].ranks;
  std::vector<Cell> cells(1);
  for (std::size_t step = 0; step < axes.size(); ++step) {
    const std::size_t i = given.distribution.order == IndexOrder::c ? step : axes.size() - 1 - step;
    const std::vector<Cell> line =
        line_of(axes[i], coordinates[i],
                given.options.widths.empty() ? axes[i].widths : given.options.widths[i]);
    for (const Cell& outer : std::exchange(cells, {})) {
      for (const Cell& inner : line)
        cells.push_back({std::max(outer.kind, inner.kind),
                         outer.global * axes[i].cells + inner.global, outer.halos + inner.halos});
    }
  }
  for (Cell& cell : cells) {
    if (cell.halos > 1 && !given.options.corners) cell.kind = Cell::Kind::untouched;
  }
  return cells;
}

template <class T>
std::size_t first_difference(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

// One array of a trial. Its sums wrap around.
template <class T>
class Subject {
 public:
  Subject(const std::vector<std::vector<Cell>>& ranks_cells, int rank, MemoryKind memory_kind)
      : ranks_cells_(ranks_cells),
        rank_(rank),
        cells_(ranks_cells[rank]),
        field_(cells_.size(), memory_kind) {}

  Output memory() { return field_.memory(); }

  void before_exchange(int round) { field_.assign(x(round, Cell::Kind::owned)); }
  void before_reverse(int round) { field_.assign(y(rank_, round)); }

  // These two return this rank's share of <exchange(x), y> and of <x, reverse(y)>.
  std::uint64_t after_exchange(int round) {
    const std::vector<T> found = field_.values();
    REQUIRE(first_difference(found, x(round, Cell::Kind::updated)) == cells_.size());
    return dot(found, y(rank_, round), Cell::Kind::updated);
  }

  std::uint64_t after_reverse(int round) {
    std::vector<T> additions;
    for (int rank = 0; rank < std::ssize(ranks_cells_); ++rank) {
      const std::vector<T> values = y(rank, round);
      for (std::size_t i = 0; const Cell& cell : ranks_cells_[rank]) {
        if (cell.global >= additions.size()) additions.resize(2 * cell.global + 1);
        if (cell.kind == Cell::Kind::updated) additions[cell.global] += values[i];
        ++i;
      }
    }
    std::vector<T> expected = y(rank_, round);
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (cells_[i].kind == Cell::Kind::owned) expected[i] += additions[cells_[i].global];
    }
    const std::vector<T> found = field_.values();
    REQUIRE(first_difference(found, expected) == cells_.size());
    return dot(x(round, Cell::Kind::owned), found, Cell::Kind::owned);
  }

 private:
  // Cells beyond that kind have sentinels.
  std::vector<T> x(int round, Cell::Kind last) const {
    std::vector<T> values(cells_.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] =
          static_cast<T>(cells_[i].kind <= last ? mix(round, cells_[i].global) : mix(~rank_, i));
    return values;
  }

  std::vector<T> y(int rank, int round) const {
    std::vector<T> values(ranks_cells_[rank].size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<T>(mix(mix(rank, round), i));
    return values;
  }

  std::uint64_t dot(const std::vector<T>& a, const std::vector<T>& b, Cell::Kind last) const {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < cells_.size(); ++i)
      sum += cells_[i].kind <= last ? std::uint64_t{a[i]} * b[i] : 0;
    return sum;
  }

  const std::vector<std::vector<Cell>>& ranks_cells_;
  int rank_;
  const std::vector<Cell>& cells_;
  Field<T> field_;
};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t up_to(std::size_t most) { return engine_() % (most + 1); }
  bool one_in(std::size_t count) { return up_to(count - 1) == 0; }

 private:
  std::mt19937_64 engine_;
};

void fill_axis(Axis& axis, std::size_t widest, std::size_t spare_cells, Dice& dice) {
  axis.widths = {dice.up_to(widest), dice.up_to(widest)};
  axis.periodic = dice.one_in(2);
  const std::size_t least = std::max(axis.widths.lower, axis.widths.upper);
  for (int block = 0; block < axis.ranks; ++block) {
    const bool may_be_empty = dice.one_in(10);
    axis.cells += axis.blocks.emplace_back(
        std::max<std::size_t>(least + dice.up_to(spare_cells), may_be_empty ? 0 : 1));
  }
  if (dice.one_in(2)) axis.blocks.clear();
}

}  // namespace

HaloCase HaloCase::random(int ranks, std::uint64_t seed) {
  Dice dice(seed);
  const bool is_large = dice.one_in(8);
  const std::size_t dimensions =
      1 + dice.up_to(is_large || dice.one_in(2) ? 2 : max_dimensions - 1);
  HaloCase made{
      {std::vector<Axis>(dimensions), dice.one_in(2) ? IndexOrder::c : IndexOrder::fortran}};
  std::vector<Axis>& axes = made.distribution.axes;
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) axes[dice.up_to(dimensions - 1)].ranks *= factor;
  }
  constexpr std::array<std::size_t, 3> large_cells{9000, 150, 24};
  const std::size_t small_cells = dimensions <= 4 ? 3 : 1;
  const bool is_narrower = dice.one_in(3);
  for (Axis& axis : axes) {
    const std::size_t most = is_large ? large_cells.at(dimensions - 1) : small_cells;
    fill_axis(axis, is_large ? most / 2 : most, most, dice);
    if (is_narrower)
      made.options.widths.push_back({dice.up_to(axis.widths.lower), dice.up_to(axis.widths.upper)});
  }
  made.options.corners = !dice.one_in(3);
  if (dice.one_in(2))
    made.options.route = static_cast<HaloRoute>(dice.up_to(static_cast<int>(HaloRoute::packed)));
  made.has_two_arrays = dice.one_in(2);
  return made;
}

std::vector<HaloNeighbor> try_halo(const Communicator& world, const HaloCase& given,
                                   MemoryKind memory_kind) {
  std::vector<std::vector<Cell>> ranks_cells(world.size());
  for (int rank = 0; rank < world.size(); ++rank) ranks_cells[rank] = cells_of(given, rank);
  Subject<std::uint16_t> narrow(ranks_cells, world.rank(), memory_kind);
  Subject<std::uint64_t> wide(ranks_cells, world.rank(), memory_kind);
  std::vector<Output> arrays{wide.memory()};
  if (given.has_two_arrays) arrays.insert(arrays.begin(), narrow.memory());
  const Halo halo(world, given.distribution, arrays, given.options);

  // Each kind follows each kind, with nothing in between that holds a rank back.
  constexpr std::array reverses{false, false, true, true, false, true};
  constexpr std::array rounds{0, 1, 0, 1, 2, 2};
  std::uint64_t difference = 0;
  for (std::size_t i = 0; i < reverses.size(); ++i) {
    INFO("replay ", i);
    if (reverses[i]) {
      wide.before_reverse(rounds[i]);
      narrow.before_reverse(rounds[i]);
      halo.reverse();
      difference -= wide.after_reverse(rounds[i]);
      if (given.has_two_arrays) narrow.after_reverse(rounds[i]);
    } else {
      wide.before_exchange(rounds[i]);
      narrow.before_exchange(rounds[i]);
      halo.start().wait();
      difference += wide.after_exchange(rounds[i]);
      if (given.has_two_arrays) narrow.after_exchange(rounds[i]);
    }
  }
  world.run(allreduce(one(difference), one(difference), Operator::sum));
  CHECK(difference == 0);
  return {halo.neighbors().begin(), halo.neighbors().end()};
}

void try_with_late_rank(const Communicator& world, MemoryKind memory_kind, HaloRoute route) {
  constexpr std::size_t face = 40'000;
  Field<int> cells(3 * face, memory_kind);
  const Halo halo(world, {{ring_of(4, 1).axes[0], {.cells = face}}}, {cells.memory()},
                  {.route = route});
  const int opposite = (world.rank() + 2) % 4;
  for (int turn = 0; turn < 8; ++turn) {
    const bool reverses = turn >= 4;
    cells.assign(std::vector(3 * face, world.rank()));
    if (world.rank() == turn % 4) world.wait(opposite);
    reverses ? halo.reverse() : halo.exchange();
    if (opposite == turn % 4) world.post(opposite, 0);
    const int neighbors = (world.rank() + 1) % 4 + (world.rank() + 3) % 4;
    const std::vector<int> found = cells.values();
    CHECK((reverses ? found[face] - world.rank() : found.front() + found.back()) == neighbors);
  }
}

Distribution ring_of(int ranks, std::size_t block_cells) {
  return {{{.cells = ranks * block_cells, .ranks = ranks, .widths = {1, 1}, .periodic = true}}};
}

}  // namespace copse::test
