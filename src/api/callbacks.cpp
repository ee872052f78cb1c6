#include "api/callbacks.hpp"

#include "base/error.hpp"
#include "runtime/client.hpp"

namespace copse::api {

bool Callbacks::run() {
  if (unfinished() == 0 || is_running_here_) return false;
  const runtime::ClientCall outside(nullptr);  // a callback may call the MPI
  is_running_here_ = true;
  const bool has_run = try_run();
  is_running_here_ = false;
  return has_run;
}

Error thrown_by(std::string_view callback) {
  return {Fault::callback, fmt::format("{} has thrown: {}", callback, Error::current().what())};
}

}  // namespace copse::api
