#include "node/file_server.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include "base/machine.hpp"
#include "base/thread.hpp"
#include "copse/arithmetic.hpp"

namespace copse::node {
namespace {

// An owner starts its server at about the same time as the others call it. A caller asks at once.
constexpr timeval answer_timeout{.tv_sec = 120};
constexpr timeval request_timeout{.tv_sec = 10};

struct FileRequest {
  std::uint64_t secret = 0;
  std::int64_t descriptor = -1;
};

// One byte, and room for the descriptor that travels with it.
struct FileReply : Immovable {
  bool has_attachment() const { return message.msg_controllen > 0; }
  cmsghdr* attachment() { return reinterpret_cast<cmsghdr*>(control.data()); }

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

// /proc may belong to an outer PID namespace, and hides a process that may not dump core.
std::uint32_t own_namespaces() {
  const auto target = [](const char* link) {
    std::error_code unreadable;
    return std::filesystem::read_symlink(link, unreadable).string();
  };
  if (target("/proc/self") != std::to_string(getpid()) || prctl(PR_GET_DUMPABLE) != 1) return 0;
  const std::uint64_t hash = digest(target("/proc/self/ns/user") + target("/proc/self/ns/pid"));
  return static_cast<std::uint32_t>(hash) | 1;
}

Descriptor open_unix_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
}

// `call` is bind or connect. A name that begins with a zero byte is abstract.
bool call_with_name(auto call, const Descriptor& socket, std::uint32_t number) {
  sockaddr_un name{.sun_family = AF_UNIX};
  const char* const end =
      std::ranges::copy(fmt::format("copse-{:08x}", number), &name.sun_path[1]).out;
  const auto bytes = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&name));
  return call(socket.number(), reinterpret_cast<const sockaddr*>(&name), bytes) == 0;
}

void limit_waiting(const Descriptor& socket, const timeval& timeout) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.number(), SOL_SOCKET, option, &timeout, sizeof timeout);
}

// All users whom this user namespace does not map have one number here, which so proves nothing.
bool leads_to_same_user(const Descriptor& socket) {
  uid_t unmapped = 65'534;
  std::ifstream("/proc/sys/kernel/overflowuid") >> unmapped;
  ucred peer{};
  socklen_t bytes = sizeof peer;
  return getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         peer.uid == geteuid() && peer.uid != unmapped;
}

Descriptor fetch(const FileOwner& owner, int descriptor) {
  const Descriptor server = open_unix_socket();
  limit_waiting(server, answer_timeout);
  const auto connect_patiently = [](auto... given) {
    return TEMP_FAILURE_RETRY(connect(given...));
  };
  if (!server.is_open() || !call_with_name(connect_patiently, server, owner.socket))
    fail_with_errno("it is hidden in /proc, and its socket cannot be reached");
  if (!leads_to_same_user(server))
    fail(Fault::resource, "it has another user, or this user namespace maps none");
  const FileRequest request{owner.secret, descriptor};
  FileReply reply;
  if (TEMP_FAILURE_RETRY(send(server.number(), &request, sizeof request, MSG_NOSIGNAL)) < 0 ||
      TEMP_FAILURE_RETRY(recvmsg(server.number(), &reply.message, MSG_CMSG_CLOEXEC)) <= 0 ||
      !reply.has_attachment()) {
    fail(Fault::resource, "it has not handed over its file");
  }
  int received = -1;
  std::memcpy(&received, CMSG_DATA(reply.attachment()), sizeof received);
  return Descriptor(received);
}

}  // namespace

FileOwner FileOwner::here(std::uint64_t secret) { return {secret, getpid(), own_namespaces()}; }

// A descriptor that is handed over has the owner's access, so it too is opened anew.
Descriptor FileOwner::open(int descriptor, int access) const {
  return is_visible_to(here()) ? open_path(fmt::format("/proc/{}/fd/{}", pid, descriptor), access)
                               : open_path(fetch(*this, descriptor).path(), access);
}

FileServer::FileServer(FileOwner& own) : secret_(own.secret), listener_(open_unix_socket()) {
  bool is_bound = false;
  do {
    own.socket = static_cast<std::uint32_t>(random_word());
    is_bound = call_with_name(bind, listener_, own.socket);
  } while (!is_bound && errno == EADDRINUSE);
  if (!is_bound || listen(listener_.number(), SOMAXCONN) != 0) listener_ = Descriptor();
}

FileServer::~FileServer() {
  if (thread_.joinable()) shutdown(listener_.number(), SHUT_RDWR);  // which ends its accept
}

void FileServer::start() try {
  thread_ = start_thread("copse-files", [this](const std::stop_token&) {
    while (true) {
      const Descriptor caller(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
      if (caller.is_open()) {
        answer(caller);
      } else if (errno != EINTR && errno != ECONNABORTED) {
        shutdown(listener_.number(), SHUT_RDWR);
        return;
      }
    }
  });
} catch (const std::system_error& error) {
  listener_ = Descriptor();
  fail(Fault::resource, "no thread to hand over shared memory: {}", error.what());
}

void FileServer::answer(const Descriptor& caller) const {
  if (!leads_to_same_user(caller)) return;
  limit_waiting(caller, request_timeout);
  FileRequest request;
  if (TEMP_FAILURE_RETRY(recv(caller.number(), &request, sizeof request, 0)) != sizeof request ||
      request.secret != secret_) {
    return;
  }
  const auto descriptor = static_cast<int>(request.descriptor);
  FileReply reply;
  reply.attachment()->cmsg_len = CMSG_LEN(sizeof descriptor);
  reply.attachment()->cmsg_level = SOL_SOCKET;
  reply.attachment()->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(reply.attachment()), &descriptor, sizeof descriptor);
  sendmsg(caller.number(), &reply.message, MSG_NOSIGNAL);
}

}  // namespace copse::node
