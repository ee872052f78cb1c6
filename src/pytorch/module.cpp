// The extension module, copse_torch._native.
#include <pybind11/pybind11.h>
#include <torch/csrc/utils/pybind.h>

#include "pytorch/backend.hpp"
#include "pytorch/job.hpp"
#include "pytorch/process.hpp"

PYBIND11_MODULE(_native, module) {  // NOLINT
  using namespace copse::pytorch;
  const pybind11::call_guard<pybind11::gil_scoped_release> without_lock;
  module.def(
      "make_backend",
      [](const c10d::DistributedBackendOptions& options,
         const std::string& library) -> c10::intrusive_ptr<c10d::Backend> {
        return c10::make_intrusive<Backend>(options, library);
      },
      without_lock);
  module.def("end_if_orphaned", [] { the_only<Job>().end_if_orphaned(); }, without_lock);
  module.def("end_before_exit", [] { the_only<Job>().end_before_exit(); }, without_lock);
  // The capsule's end announces Python's.
  module.def("make_exit_guard", [] {
    return pybind11::capsule(
        +[] { without_python_lock([] { the_only<Job>().prepare_for_exit(); }); });
  });
}
