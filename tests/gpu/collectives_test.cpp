#include "coll/staging.hpp"
#include "coll/trial.hpp"
#include "gpu/gpus.hpp"
#include "halo/trial.hpp"
#include "runtime/persistent.hpp"
#include "support/requests.hpp"

namespace copse::test {
namespace {

const Environment told{{"COPSE_GPU", "1"}};
constexpr std::array foldable{Op::reduce, Op::allreduce, Op::reduce_scatter,
                              Op::reduce_scatter_block};

// Bit r of `on_gpu` is for rank r.
Trial::Shape shape_of(const runtime::Dispatcher& world, Op op, std::size_t bytes, int on_gpu,
                      int seed) {
  const std::uint64_t own = mix(seed, world.rank());
  return {.op = op,
          .root = traits(op).rooted ? seed % world.size() : 0,
          .bytes = op == Op::barrier ? 0 : bytes,
          .in_place = (own & 1) != 0,
          .has_gaps = (own & 2) != 0,
          .seed = seed,
          .device = (on_gpu >> world.rank() & 1) != 0 ? &first_gpu() : nullptr};
}

void try_long_reductions(runtime::Dispatcher& world, int on_gpu) {
  int seed = 0;
  for (const Op op : foldable) {
    for (int repeat = 0; repeat < 3; ++repeat) {
      const Trial trial(world, shape_of(world, op, 500'008, on_gpu, ++seed));
      const bool is_long = trial.collective().input.bytes() >= 128 * kib * world.size();
      INFO(name(op), ", seed ", seed, ", ranks on GPUs ", on_gpu);
      CHECK((world.run(trial.collective()).label().algorithm == "gpu") == (on_gpu != 0 && is_long));
      CHECK(trial.is_right());
    }
  }
}

class CopyFirstByte final : public coll::Work {
 public:
  CopyFirstByte(const datav::View& from, std::byte& to) : from_(from), to_(to) {}

  Progress advance() override {
    to_ = *from_.first_byte();
    return Progress::done;
  }
  Doorbell& doorbell() const override { return doorbell_; }

 private:
  const datav::View& from_;
  std::byte& to_;
  mutable Doorbell doorbell_;
};

}  // namespace

TEST_SUITE("device") {
  TEST_CASE("every collective takes GPU buffers in every form, from all ranks or from some") {
    if (!has_gpu()) return;
    for (const int ranks : {1, 3}) {
      on_runtimes(ranks, shared_memory, [](runtime::Runtime& runtime, runtime::Dispatcher& world) {
        int seed = 0;
        for (const OpTraits& op : all_ops) {
          for (const auto& [bytes, on_gpu] :
               {std::pair{0, 7}, {24, 7}, {24, 2}, {9000, 5}, {9000, 7}}) {
            INFO(op.name, " of ", bytes, " bytes, ranks on GPUs ", on_gpu);
            Trial::Shape shape = shape_of(world, op.op, bytes, on_gpu, ++seed);
            shape.commutative = seed % 2 == 0;
            run_trial(world, shape);
            const Trial started(world, shape);
            runtime::Request request;
            world.start(started.collective(), request);
            wait(runtime, request);
            CHECK(started.is_right());
            shape.in_place = false;
            const Trial repeated(world, shape);
            runtime::Persistent persistent(world, repeated.collective());
            for (int start = 0; start < 2; ++start) {
              repeated.clear_result();
              persistent.start(request);
              wait(runtime, request);
              CHECK(repeated.is_right());
            }
          }
        }
      });
    }
  }

  TEST_CASE("long reductions are folded on the GPUs, if any rank has one") {
    if (!has_gpu()) return;
    on_runtimes(3, told, [](runtime::Runtime&, runtime::Dispatcher& world) {
      for (const int on_gpu : {7, 6, 1, 0}) try_long_reductions(world, on_gpu);
    });
  }

  TEST_CASE("a rule, or a wish for the same bits everywhere, keeps a reduction on the host") {
    if (!has_gpu()) return;
    for (const auto& setting :
         Environment{{"COPSE_ALLREDUCE", "ring"}, {"COPSE_REPRODUCIBLE", "1"}}) {
      on_runtimes(2, {*told.begin(), setting}, [](runtime::Runtime&, runtime::Dispatcher& world) {
        CHECK(run_trial(world, shape_of(world, Op::allreduce, mib, 3, 0)) != "gpu");
      });
    }
  }

  TEST_CASE("the C++ API reduces from a GPU to the host, and the other way") {
    if (!has_gpu()) return;
    on_runtimes(2, told, [](const Runtime& runtime) {
      for (const std::size_t count : {3, 100'001}) {
        for (const bool is_from_gpu : {false, true}) {
          Field<double> given(count, is_from_gpu ? MemoryKind::gpu : MemoryKind::ordinary);
          Field<double> sums(count, is_from_gpu ? MemoryKind::ordinary : MemoryKind::gpu);
          given.assign(std::vector<double>(count, runtime.rank() + 1));
          runtime.world().run(allreduce(given.memory(), sums.memory(), Operator::sum));
          CHECK(sums.values() == std::vector<double>(count, 3));
        }
      }
    });
  }
}

TEST_SUITE("emulator") {
  TEST_CASE("a nonblocking call follows the legacy stream's work, but starts without waiting") {
    on_runtimes(1, told, [](runtime::Runtime&, runtime::Dispatcher&) {
      gpu::Device& device = first_gpu();
      std::byte* const on_gpu = device.allocate(1);
      std::byte* const filler = device.allocate_pinned(1);
      *filler = std::byte{7};
      device.copy(on_gpu, filler, 1, nullptr);
      const coll::Collective bcast{
          .op = Op::bcast, .bytes = 1, .output = {on_gpu, 1}, .may_be_on_gpu = true};
      std::byte sent{};
      coll::StagedWork work(bcast, 0, [&](const coll::Collective& staged) {
        return std::make_unique<CopyFirstByte>(staged.output, sent);
      });
      CHECK(work.advance() == Progress::none);
      CHECK(work.advance() == Progress::done);  // the emulator works when it is asked again
      CHECK(sent == std::byte{7});
    });
  }

  TEST_CASE("long reductions pass between nodes, and between GPUs that are full or cut off") {
    on_runtimes(
        3, {*told.begin(), *network.begin()},
        [](runtime::Runtime&, runtime::Dispatcher& world) { try_long_reductions(world, 7); });
    for (const char* const trouble : {"EMULATOR_REFUSES_IPC", "EMULATOR_IS_FULL"}) {
      on_runtimes(3, told, [&](runtime::Runtime&, runtime::Dispatcher& world) {
        if (world.rank() == 1) setenv(trouble, "1", 1);
        try_long_reductions(world, 7);
      });
    }
  }
}

}  // namespace copse::test
