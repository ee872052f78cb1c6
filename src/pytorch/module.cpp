// The extension module, copse_torch._native.
#include <pybind11/pybind11.h>
#include <torch/csrc/utils/pybind.h>

#include "pytorch/backend.hpp"
#include "pytorch/job.hpp"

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
  module.def("prepare_for_exit", [] { Job::get().prepare_for_exit(); }, without_lock);
}
