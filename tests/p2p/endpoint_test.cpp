#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <deque>

#include "base/posix.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

using p2p::Tag;
using Bytes = std::vector<std::byte>;

Bytes pattern(std::size_t bytes, std::size_t seed) {
  Bytes data(bytes);
  for (std::size_t i = 0; i < bytes; ++i) data[i] = static_cast<std::byte>((i + 31 * seed) % 251);
  return data;
}

// One rank's endpoint, and the messages that it has posted.
class Messenger {
 public:
  struct Message {
    Bytes data;
    p2p::Transfer transfer;
  };

  Messenger(const p2p::Bootstrap& job, const Settings& settings) : job_(job) {
    const std::vector<p2p::ProcessInfo> all = job.allgather(own_);
    router_.connect(job, all, placement_.emplace(job.rank, all, settings), settings);
  }

  int rank() const { return job_.rank; }
  p2p::Endpoint& endpoint() { return router_.endpoint(); }

  Message& send(int peer, Tag tag, Bytes data) {
    router_.send(add(peer, tag, std::move(data)).transfer);
    return messages_.back();
  }
  // From memory that the caller keeps.
  void send_in_place(int peer, Tag tag, std::span<std::byte> data) {
    Message& message = messages_.emplace_back();
    message.transfer.peer = peer;
    message.transfer.tag = tag;
    message.transfer.data.append({data.data(), data.size()});
    router_.send(message.transfer);
    wait(message);
  }
  Message& receive(int peer, Tag tag, std::size_t bytes) {
    router_.receive(add(peer, tag, Bytes(bytes)).transfer);
    return messages_.back();
  }

  const Bytes& wait(const Message& message) {
    while (!message.transfer.is_done()) {
      if (!router_.poll()) sched_yield();
    }
    return message.data;
  }

  // A barrier during which messages go on moving.
  void meet() {
    job_.allgather(char{}, [&] { router_.poll(); });
  }

  void finish() {
    for (const Message& message : messages_) wait(message);
    router_.close(job_);
  }

 private:
  Message& add(int peer, Tag tag, Bytes data) {
    Message& message = messages_.emplace_back();
    message.data = std::move(data);
    message.transfer.peer = peer;
    message.transfer.tag = tag;
    message.transfer.data.append({message.data.data(), message.data.size()});
    return message;
  }

  const p2p::Bootstrap& job_;
  std::deque<Message> messages_;
  p2p::ProcessInfo own_ = p2p::ProcessInfo::here();
  std::optional<p2p::Placement> placement_;
  p2p::Router router_{own_};
};

const Environment registering{{"COPSE_TRANSPORT", "ofi"}, {"COPSE_OFI_REGISTER", "1"}};

// As `ulimit -l` does for a user who is not root.
void limit_locked_memory(std::size_t bytes) {
  __user_cap_header_struct process{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities{};
  REQUIRE(syscall(SYS_capget, &process, capabilities.data()) == 0);
  capabilities[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
  REQUIRE(syscall(SYS_capset, &process, capabilities.data()) == 0);
  rlimit limit{};
  REQUIRE(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
  limit.rlim_cur = std::min<rlim_t>(bytes, limit.rlim_max);
  REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
  REQUIRE(pinnable_bytes() == limit.rlim_cur);
}

void on_each_driver(int ranks, void (*body)(Messenger&)) {
  for (const Environment& environment : {shared_memory, network, registering}) {
    INFO("with ", environment.size(), " settings");
    on_ranks(ranks, [&, settings = Settings::load(with_provider(environment))](const auto& job) {
      Messenger messenger(job, settings);
      body(messenger);
      messenger.finish();
    });
  }
}

// Around both drivers' eager limits, and beyond one piece of the network's.
const std::vector<std::size_t> sizes{0, 1, 8192, 8193, 16336, 16337, 5, 1'000'003, 17 * mib, 3};

}  // namespace

TEST_CASE("messages with one tag arrive in order, whichever side posts first") {
  on_each_driver(2, [](Messenger& messenger) {
    for (const int early : {0, 1}) {
      if (messenger.rank() != early) messenger.meet();
      std::vector<Messenger::Message*> posted;
      posted.reserve(sizes.size());
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        posted.push_back(messenger.rank() == 0
                             ? &messenger.send(1, Tag::user(1, 7), pattern(sizes[i], i))
                             : &messenger.receive(0, Tag::user(1, 7), sizes[i]));
      }
      if (messenger.rank() == early) messenger.meet();
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        CHECK(messenger.wait(*posted[i]) == pattern(sizes[i], i));
      }
    }
  });
}

TEST_CASE("a service gets its messages in order, and receives only the long ones") {
  on_each_driver(2, [](Messenger& messenger) {
    const Tag tag = Tag::user(1, Tag::service_bit);
    const std::array<std::size_t, 4> lengths{8, 100'000, 0, 4000};
    for (std::size_t i = 0; i < lengths.size() && messenger.rank() == 0; ++i)
      messenger.send(1, tag, pattern(lengths.at(i), i));
    for (std::size_t i = 0; i < lengths.size() && messenger.rank() == 1;) {
      if (!messenger.endpoint().poll()) sched_yield();
      p2p::Events events;
      messenger.endpoint().take_events(events);
      for (const p2p::ServiceMessage& message : events.messages) {
        const std::size_t bytes = message.header.bytes;
        CHECK(message.is_whole() == (bytes < 100'000));
        const Bytes got = message.is_whole()
                              ? Bytes(message.data.data(), message.data.data() + bytes)
                              : messenger.wait(messenger.receive(0, tag, bytes));
        CHECK(got == pattern(lengths.at(i), i));
        ++i;
      }
    }
  });
}

TEST_CASE("one poll between direct receives leaves later messages in the inbox") {
  on_ranks(1, [](const p2p::Bootstrap& job) {
    Messenger messenger(job, Settings::load(shared_memory));
    p2p::Endpoint& endpoint = messenger.endpoint();
    const auto tag_of = [](int call) { return Tag::collective(1, call, 0); };
    const auto receive_directly = [&](int call) {
      Bytes got(8);
      return endpoint.receive_at_once(0, tag_of(call), {got.data(), got.size()}, 0) &&
             got == pattern(8, call);
    };
    for (int call = 0; call < 5; ++call) messenger.send(0, tag_of(call), pattern(8, call));
    CHECK(receive_directly(0));
    CHECK(endpoint.poll());
    CHECK(receive_directly(2));
    CHECK(endpoint.poll());
    CHECK(endpoint.poll());
    CHECK_FALSE(endpoint.poll());
    for (const int call : {1, 3, 4})
      CHECK(messenger.wait(messenger.receive(0, tag_of(call), 8)) == pattern(8, call));
    messenger.finish();
  });
}

TEST_CASE("senders, contexts, users' tags and collectives' tags are all kept apart") {
  on_each_driver(3, [](Messenger& messenger) {
    const std::array tags{Tag::user(1, 0),          Tag::user(2, 0),
                          Tag::user(1, 1),          Tag::collective(1, 0, 0),
                          Tag::collective(1, 1, 0), Tag::collective(1, 0, 1)};
    for (const std::size_t bytes : {40, 40'000}) {
      for (std::size_t i = 0; i < tags.size(); ++i) {
        messenger.send(0, tags.at(i), pattern(bytes, 3 * i + messenger.rank()));
      }
      for (std::size_t i = 3 * tags.size(); messenger.rank() == 0 && i-- > 0;) {
        CHECK(messenger.wait(messenger.receive(static_cast<int>(i % 3), tags.at(i / 3), bytes)) ==
              pattern(bytes, i));
      }
      messenger.meet();
    }
  });
}

TEST_CASE("calls are kept apart when their count outgrows the 32 bits of a tag") {
  on_each_driver(2, [](Messenger& messenger) {
    constexpr std::uint64_t first = (std::uint64_t{1} << 32) - 2;
    for (std::uint64_t i = 0; i < 4; ++i) {
      if (messenger.rank() == 0) {
        messenger.send(1, Tag::collective(0, first + i, 0), pattern(20'000, i));
      } else {
        CHECK(messenger.wait(messenger.receive(0, Tag::collective(0, first + 3 - i, 0), 20'000)) ==
              pattern(20'000, 3 - i));
      }
    }
  });
}

TEST_CASE("a user's receive may be longer or shorter than its message") {
  on_each_driver(2, [](Messenger& messenger) {
    for (const std::size_t bytes : {100, 100'000}) {
      for (const std::size_t room : {std::size_t{0}, bytes / 2, 2 * bytes}) {
        if (messenger.rank() == 0) {
          messenger.send(1, Tag::user(1, 0), pattern(bytes, 1));
          continue;
        }
        const Messenger::Message& message = messenger.receive(0, Tag::user(1, 0), room);
        Bytes expected = pattern(bytes, 1);
        expected.resize(room);
        CHECK(messenger.wait(message) == expected);
        CHECK(message.transfer.message_bytes() == bytes);
        CHECK(message.transfer.is_truncated() == (room < bytes));
      }
    }
  });
}

TEST_CASE("a receiver buffers only its credit, and a flood holds up no other message") {
  on_each_driver(2, [](Messenger& messenger) {
    constexpr std::size_t count = 3000;
    constexpr std::size_t bytes = 4 * kib;
    if (messenger.rank() == 0) {
      std::vector<Messenger::Message*> flood(count);
      for (std::size_t i = 0; i < count; ++i) {
        flood[i] = &messenger.send(1, Tag::user(1, 0), pattern(bytes, i));
      }
      messenger.wait(messenger.send(1, Tag::user(1, 1), pattern(bytes, 9)));
      const auto is_gone = [](const Messenger::Message* message) {
        return message->transfer.is_done();
      };
      CHECK(std::ranges::count_if(flood, is_gone) * bytes <= p2p::Endpoint::credit_bytes);
      messenger.meet();
      return;
    }
    CHECK(messenger.wait(messenger.receive(0, Tag::user(1, 1), bytes)) == pattern(bytes, 9));
    messenger.meet();
    std::vector<Messenger::Message*> flood(count);
    for (Messenger::Message*& message : flood)
      message = &messenger.receive(0, Tag::user(1, 0), bytes);
    for (std::size_t i = 0; i < count; ++i) REQUIRE(messenger.wait(*flood[i]) == pattern(bytes, i));
  });
}

TEST_CASE("receives whose senders are late leave room for those whose senders are not") {
  on_each_driver(2, [](Messenger& messenger) {
    constexpr int late = 1500;
    constexpr std::size_t bytes = 20 * kib;
    if (messenger.rank() == 0) {
      messenger.meet();
      messenger.wait(messenger.send(1, Tag::collective(2, 0, 0), pattern(bytes, 1)));
      for (int i = 0; i < late; ++i) messenger.send(1, Tag::collective(1, i, 0), Bytes(bytes));
      return;
    }
    for (int i = 0; i < late; ++i) messenger.receive(0, Tag::collective(1, i, 0), bytes);
    messenger.meet();
    CHECK(messenger.wait(messenger.receive(0, Tag::collective(2, 0, 0), bytes)) ==
          pattern(bytes, 1));
  });
}

TEST_CASE("a message may be sent from read-only memory") {
  on_each_driver(2, [](Messenger& messenger) {
    for (const std::size_t bytes : {100 * kib, mib}) {
      if (messenger.rank() == 1) {
        CHECK(messenger.wait(messenger.receive(0, Tag::collective(1, bytes, 0), bytes)) ==
              pattern(bytes, 1));
        continue;
      }
      const Mapping table(bytes);
      std::ranges::copy(pattern(bytes, 1), table.data());
      REQUIRE(mprotect(table.data(), bytes, PROT_READ) == 0);
      messenger.send_in_place(1, Tag::collective(1, bytes, 0), {table.data(), bytes});
    }
  });
}

// The provider's own buffers take two thirds of that limit on verbs.
TEST_CASE("more data may be under way than one of the ranks may lock") {
  on_ranks(3, [settings = Settings::load(with_provider(registering))](const p2p::Bootstrap& job) {
    if (job.rank == 0) limit_locked_memory(50 * mib);
    Messenger messenger(job, settings);
    constexpr int count = 20;
    constexpr std::size_t bytes = 600 * kib;
    std::vector<std::pair<const Messenger::Message*, int>> receives;
    for (int i = 0; i < count; ++i) {
      for (const int peer : job.rank == 0 ? std::vector{1, 2} : std::vector{0}) {
        receives.emplace_back(&messenger.receive(peer, Tag::collective(1, i, 0), bytes), i + peer);
        messenger.send(peer, Tag::collective(1, i, 0), pattern(bytes, i + job.rank));
      }
    }
    for (const auto& [message, seed] : receives)
      CHECK(messenger.wait(*message) == pattern(bytes, seed));
    messenger.finish();
  });
}

}  // namespace copse::test
