#include "bare_driver.hpp"
#include "p2p/ofi/ofi_driver.hpp"
#include "p2p/ofi/scoped_variable.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("a port for a large job works, and leaves no variable behind") {
  const std::vector<std::string> names{"FI_UNIVERSE_SIZE", "FI_OFI_RXM_USE_SRX",
                                       "FI_MR_CACHE_MONITOR", "IPATH_NO_BACKTRACE"};
  const std::string inherited = '\0' + read_file("/proc/self/environ");
  on_ranks(1, [&](const p2p::Bootstrap&) {
    p2p::ofi::Port port = local_port(1000);
    port.set_addresses(std::vector(1, port.address()));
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

}  // namespace copse::test
