// A GPU that is made of the CPU, in place of the CUDA module. It runs the kernel's own code, and is
// as unforgiving as a real one: the host cannot touch its memory, a kernel cannot touch the host's
// unless that is pinned, and a stream does nothing until somebody waits or asks more than once.
//
// With EMULATOR_REFUSES_IPC it opens no neighbour's memory, and with EMULATOR_IS_FULL it has no
// large blocks.
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "copse/arithmetic.hpp"
#include "gpu/device.hpp"
#include "gpu/streams.hpp"
#include "node/shared_file.hpp"

namespace copse::test {
namespace {

struct Stream {
  std::deque<std::function<void()>> queue;
  std::uint64_t done = 0;

  void step() {
    queue.front()();
    queue.pop_front();
    ++done;
  }
  void drain() {
    while (!queue.empty()) step();
  }
};

class Emulator final : public gpu::Module, public gpu::Device {
 public:
  Device* locate(const void* memory) override {
    const std::scoped_lock lock(mutex_);
    const auto* const place = static_cast<const std::byte*>(memory);
    const std::byte* const real = reach(place);
    return real != nullptr && real != place ? this : nullptr;
  }
  Device* device(int ordinal) override { return ordinal == 0 ? this : nullptr; }

  std::byte* allocate(std::size_t bytes) override {
    if (bytes >= 2 * mib && std::getenv("EMULATOR_IS_FULL") != nullptr)
      fail(Fault::resource, "the emulator is full");
    node::SharedFile file(bytes, bytes);
    Mapping mapping = file.map();
    return hide({bytes, std::move(mapping), std::move(file)});
  }

  std::byte* allocate_pinned(std::size_t bytes) override {
    Mapping mapping(bytes);
    std::byte* const start = mapping.data();
    return add(start, {bytes, std::move(mapping)});
  }

  gpu::Handle share(std::byte* allocation) override {
    const std::scoped_lock lock(mutex_);
    gpu::Handle handle{};
    const Address address{node::FileOwner::here(), regions_.at(allocation).file.address()};
    std::memcpy(handle.data(), &address, sizeof address);
    return handle;
  }

  std::byte* open(const gpu::Handle& handle) override {
    const auto [owner, address] = load<Address>(handle.data());
    if (owner.pid == getpid() || std::getenv("EMULATOR_REFUSES_IPC") != nullptr)
      fail(Fault::resource, "the emulator cannot open that memory");
    return hide({address.bytes, node::SharedFile::map(0, owner, address)});
  }

  GpuStream own_stream() override { return reinterpret_cast<GpuStream>(this); }
  std::unique_ptr<gpu::Event> make_event() override { return std::make_unique<Event>(*this); }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes, GpuStream stream) override {
    const std::scoped_lock lock(mutex_);
    std::byte* const target = reach(to, bytes);
    const std::byte* const source = reach(from, bytes);
    find(stream).queue.emplace_back([=] {
      datav::copy_bytes(target != nullptr ? target : to, source != nullptr ? source : from, bytes);
    });
    if (target == nullptr || source == nullptr) find(stream).drain();
  }

  void launch(const gpu::Launch& launch, GpuStream stream) override {
    const std::scoped_lock lock(mutex_);
    find(stream).queue.emplace_back([this, launch] { run(launch); });
  }

  void wait(GpuStream stream) override {
    const std::scoped_lock lock(mutex_);
    find(stream).drain();
  }

 private:
  struct Address {
    node::FileOwner owner;
    node::SharedFile::Address file;
  };

  struct Region {
    std::size_t bytes;
    Mapping real;
    node::SharedFile file{};
  };

  class Event final : public gpu::Event {
   public:
    explicit Event(Emulator& emulator) : emulator_(emulator) {}

    void record(GpuStream stream) override {
      const std::scoped_lock lock(emulator_.mutex_);
      stream_ = &emulator_.find(stream);
      place_ = stream_->done + stream_->queue.size();
      questions_ = 0;
    }

    bool has_passed() override {
      const std::scoped_lock lock(emulator_.mutex_);
      if (stream_->done < place_ && ++questions_ > 1) stream_->step();
      return stream_->done >= place_;
    }

   private:
    Emulator& emulator_;
    Stream* stream_ = nullptr;
    std::uint64_t place_ = 0;
    int questions_ = 0;
  };

  Stream& find(GpuStream stream) {
    thread_local char own = 0;
    return streams_[stream == per_thread_stream() ? reinterpret_cast<GpuStream>(&own) : stream];
  }

  std::byte* add(std::byte* start, Region region) {
    const std::scoped_lock lock(mutex_);
    regions_.emplace(start, std::move(region));
    return start;
  }

  std::byte* hide(Region region) {
    void* const start = mmap(nullptr, region.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail_with_errno("the emulator has no addresses left");
    return add(static_cast<std::byte*>(start), std::move(region));
  }

  // Null unless the device can reach all those bytes.
  std::byte* reach(const std::byte* place, std::size_t bytes = 1) const {
    const auto below = regions_.lower_bound(place);
    if (below == regions_.end()) return nullptr;
    const auto offset = static_cast<std::size_t>(place - below->first);
    return offset + bytes <= below->second.bytes ? below->second.real.data() + offset : nullptr;
  }

  std::byte* require(const void* place) const {
    std::byte* const real = reach(static_cast<const std::byte*>(place));
    if (real == nullptr) fail(Fault::resource, "a kernel has touched memory that is not pinned");
    return real;
  }

  // Blocks run backwards, since a GPU keeps no order.
  void run(const gpu::Launch& launch) const {
    const auto* const table = reinterpret_cast<const gpu::Task*>(require(launch.tasks));
    std::vector<gpu::Task> tasks(table, table + launch.task_count);
    for (gpu::Task& task : tasks) {
      for (datav::Move::Side* const side : {&task.from, &task.to})
        side->start = reinterpret_cast<std::ptrdiff_t>(require(side->data()));
    }
    const bool has_run = gpu::with_work(launch.folds, [&]<class Work>(Work) {
      for (std::uint32_t block = launch.blocks; block-- > 0;) {
        const gpu::Task& task = gpu::task_of(tasks.data(), launch.task_count, block);
        for (std::uint32_t thread = 0; thread < gpu::block_threads; ++thread)
          Work::run(task, block, thread);
      }
    });
    if (!has_run) fail(Fault::resource, "there is no such kernel");
  }

  std::mutex mutex_;
  std::map<const std::byte*, Region, std::greater<>> regions_;
  std::map<GpuStream, Stream> streams_;
};

}  // namespace
}  // namespace copse::test

copse::gpu::Module* copse::gpu::copse_gpu_module() {
  static auto* const only = new test::Emulator;
  return only;
}
