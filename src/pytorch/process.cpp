#include "pytorch/process.hpp"

#include <c10/util/Exception.h>
#include <pthread.h>
#include <pybind11/pybind11.h>

#include <atomic>
#include <optional>

namespace copse::pytorch {
namespace {

std::atomic<bool> is_job_running{false};  // orders nothing
bool is_forked_child = false;             // set while the child has one thread

}  // namespace

void set_job_running(bool is_running) {
  [[maybe_unused]] static const int once = pthread_atfork(
      nullptr, nullptr, [] { is_forked_child = is_job_running.load(std::memory_order_relaxed); });
  is_job_running.store(is_running, std::memory_order_relaxed);
}

bool is_forked() { return is_forked_child; }

void require_no_fork() {
  TORCH_CHECK_WITH(DistBackendError, !is_forked(),
                   "copse cannot be used in a process that a rank has forked, such as a "
                   "DataLoader's worker");
}

// A destructor may ask while an exception is on its way, which must then be kept.
bool is_handling_exception() {
  if (Py_IsInitialized() == 0) return false;
  const pybind11::gil_scoped_acquire lock;
  const pybind11::error_scope kept;
  const pybind11::object error =
      pybind11::module_::import("sys").attr("exc_info")()[pybind11::int_(1)];
  if (!pybind11::isinstance(error, PyExc_SystemExit)) return !error.is_none();
  return pybind11::bool_(error.attr("code"));
}

bool has_python_lock() { return Py_IsInitialized() != 0 && PyGILState_Check() != 0; }

void without_python_lock(const std::function<void()>& action) {
  std::optional<pybind11::gil_scoped_release> released;
  if (has_python_lock()) released.emplace();
  action();
}

}  // namespace copse::pytorch
