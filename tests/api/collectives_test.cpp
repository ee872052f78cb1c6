#include "job.hpp"

namespace copse::test {
namespace {

enum class Way : std::uint8_t { blocking, request, persistent, offloaded };

// Each collective in one way. Rank r's data is words(..., r), and rank 1 is the root.
class Tour {
 public:
  Tour(const Runtime& runtime, Way way, std::size_t count)
      : runtime_(runtime), world_(runtime.world()), way_(way), count_(count) {
    for (int rank = 0; rank < ranks_; ++rank) uneven_.push_back(count * (rank % 3));
  }

  void move_data() const {
    run(barrier());
    Words data = words(count_, rank_);
    run(bcast(data, 1));
    CHECK(data == words(count_, 1));
    for (const Counts& counts : {even_, uneven_}) {
      const bool is_even = counts == even_;
      const Words all = joined([&](int rank) { return words(counts[rank], rank); });
      const Words own = words(counts[rank_], rank_);
      const Input given = rank_ == 1 ? Input(all) : Input();
      expect(own, [&](Words& out) {
        return is_even ? scatter(given, out, 1) : scatterv(given, counts, out, 1);
      });
      expect(rank_ == 1 ? all : Words(), [&](Words& out) {
        return is_even ? gather(own, out, 1) : gatherv(own, out, counts, 1);
      });
      expect(all, [&](Words& out) {
        return is_even ? allgather(own, out) : allgatherv(own, out, counts);
      });
      const Words sent = joined([&](int to) { return words(counts[to], 10 * rank_ + to); });
      expect(joined([&](int from) { return words(counts[rank_], 10 * from + rank_); }),
             [&](Words& out) {
               return is_even ? alltoall(sent, out)
                              : alltoallv(sent, counts, out, Counts(ranks_, counts[rank_]));
             });
    }
  }

  void reduce_data() const {
    const Words own = words(count_, rank_);
    const Operator sum = Operator::sum;
    expect(rank_ == 1 ? sums(ranks_, count_) : Words(),
           [&](Words& out) { return copse::reduce(own, out, sum, 1); });
    expect(sums(ranks_, count_), [&](Words& out) { return allreduce(own, out, sum); });
    expect(sums(rank_ + 1, count_), [&](Words& out) { return scan(own, out, sum); });
    expect(sums(rank_, count_), [&](Words& out) { return exscan(own, out, sum); });
    for (const Counts& counts : {even_, uneven_}) {
      const Words all = words(std::reduce(counts.begin(), counts.end()), rank_);
      const std::size_t first = std::reduce(counts.begin(), counts.begin() + rank_);
      expect(sums(ranks_, counts[rank_], first), [&](Words& out) {
        return counts == even_ ? reduce_scatter_block(all, out, sum)
                               : reduce_scatter(all, counts, out, sum);
      });
    }
  }

  void work_in_place() const {
    Words data = words(count_, rank_);
    run(allreduce(data, data, Operator::sum));
    CHECK(data == sums(ranks_, count_));
    data = joined([&](int rank) { return rank == rank_ ? words(count_, rank) : Words(count_); });
    run(allgather(std::span(data).subspan(rank_ * count_, count_), data));
    CHECK(data == joined([&](int rank) { return words(count_, rank); }));
    data = joined([&](int to) { return words(count_, 10 * rank_ + to); });
    run(alltoall(data, data));
    CHECK(data == joined([&](int from) { return words(count_, 10 * from + rank_); }));
  }

  // The result goes between the words of the input.
  void use_layouts() const {
    Words data = words(2 * count_ + 1, rank_);
    Words expected = data;
    const Words all = sums(ranks_, 2 * count_);
    for (std::size_t i = 0; i < count_; ++i) expected[2 * i + 1] = all[2 * i];
    const Layout every_other = runs(count_, 1, 2);
    run(allreduce({data.data(), every_other}, {data.data() + 1, every_other}, Operator::sum));
    CHECK(data == expected);
  }

 private:
  void run(const Collective& collective) const {
    switch (way_) {
      case Way::blocking: world_.run(collective); break;
      case Way::request: world_.start(collective).wait(); break;
      case Way::persistent: world_.prepare(collective).start().wait(); break;
      case Way::offloaded: Offload(runtime_).start(world_, collective).wait(); break;
    }
  }

  void expect(const Words& expected, const std::function<Collective(Words&)>& describe) const {
    Words result(expected.size());
    const Collective collective = describe(result);
    run(collective);
    CHECK_MESSAGE(result == expected, name(collective.op));
  }

  Words joined(const std::function<Words(int)>& block) const {
    Words all;
    for (int rank = 0; rank < ranks_; ++rank) std::ranges::copy(block(rank), back_inserter(all));
    return all;
  }

  static Words sums(int ranks, std::size_t count, std::size_t first = 0) {
    Words total(count);
    for (int rank = 0; rank < ranks; ++rank) {
      const Words part = words(first + count, rank);
      for (std::size_t i = 0; i < count; ++i) total[i] += part[first + i];
    }
    return total;
  }

  const Runtime& runtime_;
  Communicator world_;
  Way way_;
  std::size_t count_;
  int rank_ = world_.rank();
  int ranks_ = world_.size();
  Counts even_ = Counts(ranks_, count_);
  Counts uneven_;
};

}  // namespace

TEST_CASE("every collective gives its result: blocking, as a request, persistent and offloaded") {
  const auto take_tours = [](Runtime& runtime) {
    for (const Way way : {Way::blocking, Way::request, Way::persistent, Way::offloaded}) {
      for (const std::size_t count : {0, 3, 20'000}) {
        INFO("way ", static_cast<int>(way), ", count ", count);
        const Tour tour(runtime, way, count);
        tour.move_data();
        tour.reduce_data();
        tour.work_in_place();
        tour.use_layouts();
      }
    }
  };
  on_runtimes(2, shared_memory, take_tours);
  on_each_transport(5, take_tours);
}

TEST_CASE("a reduction takes its type from its buffers, and the program's operator in rank order") {
  on_each_transport(4, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    Located<double> least{.value = std::abs(world.rank() - 2.25), .location = world.rank()};
    world.run(allreduce(one(least), one(least), Operator::min_location));
    CHECK(double{least.value} == 0.25);
    CHECK(int{least.location} == 2);

    struct Digits {
      int value;
      int scale;
    };
    const Reducer append = Reducer::of<Digits>([](Digits left, Digits right) {
      return Digits{left.value * right.scale + right.value, left.scale * right.scale};
    });
    std::vector digits(5000, Digits{world.rank() + 1, 10});
    world.start(allreduce(digits, digits, append)).wait();
    CHECK(std::ranges::count(digits, 1234, &Digits::value) == 5000);
  });
}

TEST_CASE("an allgatherv finds the lengths itself, and returns them") {
  on_each_transport(4, [](Runtime& runtime) {
    const auto [values, counts] = runtime.world().allgatherv(
        std::vector<short>(runtime.rank(), static_cast<short>(runtime.rank())));
    CHECK(values == std::vector<short>{1, 2, 2, 3, 3, 3});
    CHECK(counts == Counts{0, 1, 2, 3});
  });
}

TEST_CASE("64 concurrent collectives each notify once") {
  on_each_transport(4, [](Runtime& runtime) {
    const std::array halves{runtime.world(), runtime.world().duplicate()};
    std::vector<Words> data;
    std::vector<int> notices(64);
    std::vector<Request> requests;
    for (int i = 0; i < 64; ++i) {
      // Ranks start those of the two communicators in different orders.
      const int which = i ^ (runtime.rank() % 2);
      Words& own = data.emplace_back(words(1 + which % 5 * 4000, runtime.rank() + which));
      const int from = which % 3 == 0 ? which % 4 : 3;
      requests.push_back(halves.at(which % 2).start(
          which % 3 == 0 ? bcast(own, from) : allreduce(own, own, Operator::max),
          [&, i, which, from](const Status&) {
            ++notices[which];
            CHECK(data[i] == words(data[i].size(), from + which));
          }));
    }
    wait_all(requests);
    CHECK(notices == std::vector(64, 1));
    runtime.quiesce();
    CHECK(notices == std::vector(64, 1));
  });
}

TEST_CASE("a persistent collective reads its buffers anew at each start") {
  on_each_transport(2, [](Runtime& runtime) {
    int own = 0;
    int sum = 0;
    const Persistent add = runtime.world().prepare(allreduce(one(own), one(sum), Operator::sum));
    for (own = 0; own < 200; ++own) {
      add.start().wait();
      REQUIRE(sum == 2 * own);
    }
    if (runtime.rank() == 1) runtime.world().wait(0, 0);
    Request last = add.start();
    if (runtime.rank() == 0) {
      CHECK(thrown([&] { add.start().wait(); }) ==
            Refusal{Fault::request, "before its last start"});
      runtime.world().post(1, 0);
    }
    last.wait();
  });
}

TEST_CASE("a long alltoall's buffers may overlap or interleave without being the same") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    constexpr std::size_t block = 100'000;
    const int rank = runtime.rank();
    for (const std::size_t stride : {1, 2}) {
      Words memory = words(2 * block * stride + 1, rank);
      const Layout layout = runs(2 * block, 1, static_cast<std::ptrdiff_t>(stride));
      runtime.world().run(alltoall({memory.data(), layout}, {memory.data() + 1, layout}));
      std::size_t wrong = 0;
      for (int source = 0; source < 2; ++source) {
        const Words sent = words(memory.size(), source);
        for (std::size_t i = 0; i < block; ++i)
          wrong += memory[1 + (source * block + i) * stride] != sent[(rank * block + i) * stride]
                       ? 1
                       : 0;
      }
      CHECK(wrong == 0);
    }
  });
}

TEST_CASE("ranks that differ in a reduction's type or operator get an error") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    const bool is_first = runtime.rank() == 0;
    for (const std::size_t count : {1, 100'000}) {
      std::vector<int> integers(count);
      std::vector<float> floats(count);
      const Output own = is_first ? Output(integers) : Output(floats);
      for (const Collective& call :
           {allreduce(own, own, Operator::sum),
            allreduce(floats, floats, is_first ? Operator::sum : Operator::max)}) {
        CHECK(thrown([&] { runtime.world().duplicate().run(call); }) ==
              Refusal{Fault::mismatch, "type and operator"});
      }
    }
  });
}

TEST_CASE("a collective with bad arguments is refused, and the job goes on") {
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const auto refuses = [&](const Collective& collective, const std::string& cause) {
      CHECK(thrown([&] { world.run(collective); }) == Refusal{Fault::argument, cause});
    };
    std::array<int, 4> four{};
    std::array<int, 3> three{};
    std::array<float, 4> floats{};
    CHECK(thrown([&] { world.run(bcast(four, 2)); }) == Refusal{Fault::rank, "no root 2"});
    refuses(allreduce(four, three, Operator::sum), "the result has 12 bytes, but must have 16");
    refuses(allreduce(four, floats, Operator::sum), "different types");
    refuses(allreduce(floats, floats, Operator::bit_or), "bit_or is not defined");
    refuses(allgather(three, four), "its own block has 12 bytes, but must have 8");
    refuses(allgatherv(three, four, {3}), "1 counts for 2 ranks");
    refuses(allgatherv(three, four, {3, SIZE_MAX}), "add up to more than the 4 elements");
    refuses(scan(std::span(four).first(3), std::span(four).last(3), Operator::sum), "overlap");
    four.fill(world.rank());
    world.run(bcast(four, 1));
    CHECK(four == std::array{1, 1, 1, 1});
  });
}

}  // namespace copse::test
