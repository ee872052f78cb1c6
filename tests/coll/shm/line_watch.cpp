#ifdef __x86_64__

#include "coll/shm/line_watch.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstdlib>

#include "copse/arithmetic.hpp"

namespace copse::test {
namespace {

constexpr std::size_t page_bytes = 4 * kib;
constexpr greg_t trap_flag = 0x100;

std::span<std::byte> watched;
std::span<std::byte> opened;
LineWatch::Listener hear = nullptr;
struct sigaction earlier_on_fault;
struct sigaction earlier_on_trap;

greg_t& flags_of(void* context) {
  return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
}

void on_fault(int, siginfo_t* fault, void* context) {
  const std::size_t offset = static_cast<std::byte*>(fault->si_addr) - watched.data();
  if (offset >= watched.size() || !opened.empty()) std::abort();
  hear(offset / cache_line_bytes);
  opened = watched.subspan(offset - offset % page_bytes, page_bytes);
  LineWatch::ignore(opened);
  flags_of(context) |= trap_flag;
}

void on_trap(int, siginfo_t*, void* context) {
  LineWatch::resume(opened);
  opened = {};
  flags_of(context) &= ~trap_flag;
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& earlier) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(signal, &action, &earlier);
}

}  // namespace

LineWatch::LineWatch(std::span<std::byte> memory, Listener listener) {
  watched = memory;
  hear = listener;
  handle(SIGSEGV, on_fault, earlier_on_fault);
  handle(SIGTRAP, on_trap, earlier_on_trap);
  resume(watched);
}

LineWatch::~LineWatch() {
  ignore(watched);
  sigaction(SIGSEGV, &earlier_on_fault, nullptr);
  sigaction(SIGTRAP, &earlier_on_trap, nullptr);
}

void LineWatch::ignore(std::span<std::byte> part) {
  mprotect(part.data(), part.size(), PROT_READ | PROT_WRITE);
}

void LineWatch::resume(std::span<std::byte> part) { mprotect(part.data(), part.size(), PROT_NONE); }

}  // namespace copse::test

#endif
