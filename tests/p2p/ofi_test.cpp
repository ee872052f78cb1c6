#include "bare_driver.hpp"
#include "p2p/ofi/ofi_driver.hpp"
#include "p2p/ofi/rail_check.hpp"
#include "p2p/ofi/scoped_variable.hpp"
#include "support/checks.hpp"
#include "support/mock_driver.hpp"

namespace copse::test {
namespace {

// Takes every frame, and hears a greeting or none.
class Rail final : public MockDriver {
 public:
  explicit Rail(bool is_joined) : is_joined_(is_joined) {}

  std::vector<int> greeted;

  Posted send_frame(int peer, std::span<const p2p::Outgoing> packets) override {
    greeted.push_back(peer);
    return {.packets = packets.size()};
  }
  bool poll(Listener& listener) override { return is_joined_ && listener.on_frame({}); }

 private:
  bool is_joined_;
};

}  // namespace

TEST_CASE("a port for a large job works, and leaves no variable behind") {
  const std::vector<std::string> names{"FI_UNIVERSE_SIZE", "FI_OFI_RXM_USE_SRX",
                                       "FI_MR_CACHE_MONITOR", "IPATH_NO_BACKTRACE"};
  const std::string inherited = '\0' + read_file("/proc/self/environ");
  on_ranks(1, [&](const p2p::Bootstrap&) {
    p2p::ofi::Port port = local_port(1000);
    port.connect(std::vector(1, port.address()));
    p2p::ofi::OfiDriver driver(std::move(port), 1);
    LabelCollector heard;
    const std::array packet{p2p::Outgoing{{.label = 7}}};
    for (bool is_sent = false; heard.labels.empty(); driver.poll(heard)) {
      is_sent = is_sent || driver.send_frame(0, packet).packets == 1;
    }
    CHECK(heard.labels == std::vector<std::uint64_t>{7});
    for (const std::string& name : names) {
      INFO(name);
      CHECK((std::getenv(name.c_str()) != nullptr) == (inherited == Has{'\0' + name + '='}));
    }
  });
}

TEST_CASE("a variable that copse sets for libfabric yields to the user's") {
  constexpr const char* name = "A_VARIABLE_OF_THIS_TEST";
  {
    const p2p::ofi::ScopedVariable users(name, "user");
    {
      const p2p::ofi::ScopedVariable ours(name, "copse");
      CHECK(std::getenv(name) == std::string("user"));
    }
    CHECK(std::getenv(name) != nullptr);
  }
  CHECK(std::getenv(name) == nullptr);
}

TEST_CASE("a failed completion is described in the provider's words too") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    fi_ops_cq operations{};
    operations.strerror = [](fid_cq*, int, const void* data, char*, std::size_t) {
      return static_cast<const char*>(data);
    };
    fid_cq queue{};
    queue.ops = &operations;
    std::string words = "transport retry counter exceeded";
    fi_cq_err_entry error{};
    error.err = FI_EIO;
    error.err_data = words.data();
    const auto describe = [&] { return p2p::ofi::Library::get().describe(queue, error); };
    CHECK(describe() == "Input/output error");
    error.prov_errno = 12;
    CHECK(describe() == "Input/output error (provider error 12: " + words + ")");
  });
}

TEST_CASE("each NIC in use is greeted from the next machine, and all ranks hear of a silent one") {
  on_ranks(4, [](const p2p::Bootstrap& job) {
    const std::vector<p2p::Whereabouts> machines{{7, {}}, {7, {}}, {5, {}}, {5, {}}};
    const p2p::Placement placement(job.rank, machines, Settings());
    const auto check = [&](Rail& rail, int nic, int seconds) {
      return p2p::ofi::are_rails_joined(job, placement, rail, nic, std::chrono::seconds(seconds));
    };
    Rail single(false);
    CHECK(check(single, 0, 60));
    CHECK(single.greeted.empty());

    Rail joined(true);
    CHECK(check(joined, job.rank % 2, 60));
    const std::vector<std::vector<int>> greeted{{2, 3}, {}, {0, 1}, {}};
    CHECK(joined.greeted == greeted.at(job.rank));

    Rail cut(job.rank != 3);
    CHECK_FALSE(check(cut, job.rank % 2, 1));
  });
}

}  // namespace copse::test
