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
class Post {
 public:
  struct Message {
    Bytes data;
    p2p::Transfer transfer;
  };

  Post(const p2p::Bootstrap& job, const Settings& settings) : job_(job) {
    const std::vector<p2p::ProcessInfo> all = job.allgather(own_);
    router_.connect(job, all, placement_.emplace(job.rank, all, settings), settings);
  }

  int rank() const { return job_.rank; }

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
  p2p::Router router_{0, own_};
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

void on_each_driver(int ranks, void (*body)(Post&)) {
  for (const Environment& environment : {shared_memory, network, registering}) {
    INFO("with ", environment.size(), " settings");
    on_ranks(ranks, [&, settings = Settings::load(with_provider(environment))](const auto& job) {
      Post post(job, settings);
      body(post);
      post.finish();
    });
  }
}

// Around both drivers' eager limits, and beyond one piece of the network's.
const std::vector<std::size_t> sizes{0, 1, 8192, 8193, 16336, 16337, 5, 1'000'003, 17 * mib, 3};

}  // namespace

TEST_CASE("messages with one tag arrive in order, whichever side posts first") {
  on_each_driver(2, [](Post& post) {
    for (const int early : {0, 1}) {
      if (post.rank() != early) post.meet();
      std::vector<Post::Message*> posted;
      posted.reserve(sizes.size());
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        posted.push_back(post.rank() == 0 ? &post.send(1, Tag::user(1, 7), pattern(sizes[i], i))
                                          : &post.receive(0, Tag::user(1, 7), sizes[i]));
      }
      if (post.rank() == early) post.meet();
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        CHECK(post.wait(*posted[i]) == pattern(sizes[i], i));
      }
    }
  });
}

TEST_CASE("senders, contexts, users' tags and collectives' tags are all kept apart") {
  on_each_driver(3, [](Post& post) {
    const std::array tags{Tag::user(1, 0),          Tag::user(2, 0),
                          Tag::user(1, 1),          Tag::collective(1, 0, 0),
                          Tag::collective(1, 1, 0), Tag::collective(1, 0, 1)};
    for (const std::size_t bytes : {40, 40'000}) {
      for (std::size_t i = 0; i < tags.size(); ++i) {
        post.send(0, tags.at(i), pattern(bytes, 3 * i + post.rank()));
      }
      for (std::size_t i = 3 * tags.size(); post.rank() == 0 && i-- > 0;) {
        CHECK(post.wait(post.receive(static_cast<int>(i % 3), tags.at(i / 3), bytes)) ==
              pattern(bytes, i));
      }
      post.meet();
    }
  });
}

TEST_CASE("calls are kept apart when their count outgrows the 32 bits of a tag") {
  on_each_driver(2, [](Post& post) {
    constexpr std::uint64_t first = (std::uint64_t{1} << 32) - 2;
    for (std::uint64_t i = 0; i < 4; ++i) {
      if (post.rank() == 0) {
        post.send(1, Tag::collective(0, first + i, 0), pattern(20'000, i));
      } else {
        CHECK(post.wait(post.receive(0, Tag::collective(0, first + 3 - i, 0), 20'000)) ==
              pattern(20'000, 3 - i));
      }
    }
  });
}

TEST_CASE("a user's receive may be longer or shorter than its message") {
  on_each_driver(2, [](Post& post) {
    for (const std::size_t bytes : {100, 100'000}) {
      for (const std::size_t room : {std::size_t{0}, bytes / 2, 2 * bytes}) {
        if (post.rank() == 0) {
          post.send(1, Tag::user(1, 0), pattern(bytes, 1));
          continue;
        }
        const Post::Message& message = post.receive(0, Tag::user(1, 0), room);
        Bytes expected = pattern(bytes, 1);
        expected.resize(room);
        CHECK(post.wait(message) == expected);
        CHECK(message.transfer.message_bytes() == bytes);
        CHECK(message.transfer.is_truncated() == (room < bytes));
      }
    }
  });
}

TEST_CASE("a receiver buffers only its credit, and a flood holds up no other message") {
  on_each_driver(2, [](Post& post) {
    constexpr std::size_t count = 3000;
    constexpr std::size_t bytes = 4 * kib;
    if (post.rank() == 0) {
      std::vector<Post::Message*> flood(count);
      for (std::size_t i = 0; i < count; ++i) {
        flood[i] = &post.send(1, Tag::user(1, 0), pattern(bytes, i));
      }
      post.wait(post.send(1, Tag::user(1, 1), pattern(bytes, 9)));
      const auto is_gone = [](const Post::Message* message) { return message->transfer.is_done(); };
      CHECK(std::ranges::count_if(flood, is_gone) * bytes <= p2p::Endpoint::credit_bytes);
      post.meet();
      return;
    }
    CHECK(post.wait(post.receive(0, Tag::user(1, 1), bytes)) == pattern(bytes, 9));
    post.meet();
    std::vector<Post::Message*> flood(count);
    for (Post::Message*& message : flood) message = &post.receive(0, Tag::user(1, 0), bytes);
    for (std::size_t i = 0; i < count; ++i) REQUIRE(post.wait(*flood[i]) == pattern(bytes, i));
  });
}

TEST_CASE("receives whose senders are late leave room for those whose senders are not") {
  on_each_driver(2, [](Post& post) {
    constexpr int late = 1500;
    constexpr std::size_t bytes = 20 * kib;
    if (post.rank() == 0) {
      post.meet();
      post.wait(post.send(1, Tag::collective(2, 0, 0), pattern(bytes, 1)));
      for (int i = 0; i < late; ++i) post.send(1, Tag::collective(1, i, 0), Bytes(bytes));
      return;
    }
    for (int i = 0; i < late; ++i) post.receive(0, Tag::collective(1, i, 0), bytes);
    post.meet();
    CHECK(post.wait(post.receive(0, Tag::collective(2, 0, 0), bytes)) == pattern(bytes, 1));
  });
}

TEST_CASE("a message may be sent from read-only memory") {
  on_each_driver(2, [](Post& post) {
    for (const std::size_t bytes : {100 * kib, mib}) {
      if (post.rank() == 1) {
        CHECK(post.wait(post.receive(0, Tag::collective(1, bytes, 0), bytes)) == pattern(bytes, 1));
        continue;
      }
      const Mapping table(bytes);
      std::ranges::copy(pattern(bytes, 1), table.data());
      REQUIRE(mprotect(table.data(), bytes, PROT_READ) == 0);
      post.send_in_place(1, Tag::collective(1, bytes, 0), {table.data(), bytes});
    }
  });
}

// The provider's own buffers take two thirds of that limit on verbs.
TEST_CASE("more data may be under way than one of the ranks may lock") {
  on_ranks(3, [settings = Settings::load(with_provider(registering))](const p2p::Bootstrap& job) {
    if (job.rank == 0) limit_locked_memory(50 * mib);
    Post post(job, settings);
    constexpr int count = 20;
    constexpr std::size_t bytes = 600 * kib;
    std::vector<std::pair<const Post::Message*, int>> receives;
    for (int i = 0; i < count; ++i) {
      for (const int peer : job.rank == 0 ? std::vector{1, 2} : std::vector{0}) {
        receives.emplace_back(&post.receive(peer, Tag::collective(1, i, 0), bytes), i + peer);
        post.send(peer, Tag::collective(1, i, 0), pattern(bytes, i + job.rank));
      }
    }
    for (const auto& [message, seed] : receives) CHECK(post.wait(*message) == pattern(bytes, seed));
    post.finish();
  });
}

}  // namespace copse::test
