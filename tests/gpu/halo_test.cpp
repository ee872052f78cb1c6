#include "gpu/gpus.hpp"
#include "gpu/streams.hpp"
#include "halo/trial.hpp"

namespace copse::test {

TEST_SUITE("device") {
  TEST_CASE("random halos are right on GPUs, also if only some ranks have one") {
    if (!has_gpu()) return;
    for (const int ranks : {1, 2, 4}) {
      on_runtimes(ranks, shared_memory, [&](const Runtime& runtime) {
        for (std::uint64_t number = 0; number < 40; ++number) {
          const std::uint64_t seed = mix(~ranks, number);
          INFO("case ", number);
          const bool is_on_gpu = number % 2 == 0 || mix(seed, runtime.rank()) % 2 == 0;
          try_halo(runtime.world(), HaloCase::random(ranks, seed),
                   is_on_gpu ? MemoryKind::gpu : MemoryKind::shared);
        }
      });
    }
  }

  TEST_CASE("GPUs of a node copy from each other, and messages go in several waves") {
    if (!has_gpu()) return;
    on_runtimes(2, shared_memory, [](const Runtime& runtime) {
      const Distribution slabs{{{.cells = 150'000}, ring_of(2, 1).axes[0]}};
      CHECK(try_halo(runtime.world(), {slabs}, MemoryKind::gpu).at(0).route == HaloRoute::ipc);
      CHECK(try_halo(runtime.world(), {slabs, {.route = HaloRoute::packed}}, MemoryKind::gpu)
                .at(0)
                .route == HaloRoute::packed);
    });
  }

  TEST_CASE("an exchange follows the work that is in its stream") {
    if (!has_gpu()) return;
    on_runtimes(2, shared_memory, [](const Runtime& runtime) {
      Field<int> cells(3, MemoryKind::gpu);
      Field<int> later(3, MemoryKind::gpu);
      cells.assign({-1, -1, -1});
      later.assign({-1, runtime.rank(), -1});
      const Halo halo(runtime.world(), ring_of(2, 1), {cells.memory()});
      const gpu::Batch work(first_gpu(),
                            std::array{datav::Move::of(later.memory().base(), cells.memory().base(),
                                                       3 * sizeof(int))});
      work.launch(first_gpu().own_stream());
      halo.exchange(first_gpu().own_stream());
      CHECK(cells.values() == std::vector{1 - runtime.rank(), runtime.rank(), 1 - runtime.rank()});
    });
  }

  TEST_CASE("so it does if the worker finishes it, which has another per-thread stream") {
    if (!has_gpu()) return;
    on_runtimes(2, shared_memory, [](const Runtime& runtime) {
      const Communicator world = runtime.world();
      Field<int> cells(2, MemoryKind::gpu);
      Field<int> earlier(2, MemoryKind::gpu);
      cells.assign({-1, world.rank()});
      const Halo halo(world, {{{.cells = 2, .ranks = 2, .widths = {1, 0}}}}, {cells.memory()});
      const gpu::Batch work(
          first_gpu(), std::array{datav::Move::of(cells.memory().base(), earlier.memory().base(),
                                                  2 * sizeof(int))});
      if (world.rank() == 0) {
        world.receive(1, 0, Output());
        usleep(20'000);
        return halo.exchange();
      }
      work.launch(per_thread_stream());
      const Request request = halo.start(per_thread_stream());
      const Request signal = world.start_send(0, 0, Input());
      REQUIRE(sleep_until([&] { return request.is_done(); }));
      first_gpu().wait(per_thread_stream());
      CHECK(earlier.values() == std::vector{-1, 1});
      CHECK(cells.values() == std::vector{0, 1});
    });
  }

  TEST_CASE("a replay on a GPU waits for neighbours only") {
    if (!has_gpu()) return;
    on_runtimes(4, shared_memory, [](const Runtime& runtime) {
      try_with_late_rank(runtime.world(), MemoryKind::gpu, HaloRoute::ipc);
    });
  }

  TEST_CASE("what a GPU cannot do is refused on all ranks") {
    if (!has_gpu()) return;
    on_runtimes(2, shared_memory, [](const Runtime& runtime) {
      const Communicator world = runtime.world();
      Field<long double> first(3, runtime.rank() == 0 ? MemoryKind::gpu : MemoryKind::ordinary);
      Field<long double> second(3, MemoryKind::ordinary);
      CHECK(thrown([&] { Halo(world, ring_of(2, 1), {first.memory(), second.memory()}); }) ==
            Refusal{Fault::argument,
                    "rank 0: arrays 0 and 1 are neither both in host memory nor on one GPU"});
      CHECK(thrown([&] { Halo(world, ring_of(2, 1), {first.memory()}).reverse(); }) ==
            Refusal{Fault::argument, "no sum"});
      const Output cell = Field<int>(1, MemoryKind::gpu).memory();
      const Refusal refusal{Fault::argument, "only collectives and halos take a GPU's memory"};
      CHECK(thrown([&] { world.send(0, 0, cell); }) == refusal);
      CHECK(thrown([&] { world.receive(0, 0, cell); }) == refusal);
      CHECK(thrown([&] { world.start_receive(0, 0, cell).wait(); }) == refusal);
      CHECK(thrown([&] { static_cast<void>(runtime.attach(cell)); }) == refusal);
    });
  }
}

TEST_SUITE("emulator") {
  TEST_CASE("halos pass between nodes, and between GPUs that cannot reach each other") {
    for (const Environment& environment : {network, shared_memory}) {
      on_runtimes(2, environment, [&](const Runtime& runtime) {
        if (environment.empty() && runtime.rank() == 1) setenv("EMULATOR_REFUSES_IPC", "1", 1);
        const Distribution slabs{{{.cells = 150'000}, ring_of(2, 1).axes[0]}};
        CHECK(try_halo(runtime.world(), {slabs}, MemoryKind::gpu).at(0).route == HaloRoute::packed);
      });
    }
  }
}

}  // namespace copse::test
