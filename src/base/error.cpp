#include "base/error.hpp"

#include <cerrno>
#include <new>
#include <system_error>

namespace copse {

Error Error::current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Fault::resource, "out of memory"};
  } catch (const std::exception& error) {
    return {Fault::resource, error.what()};
  } catch (...) {
    return {Fault::argument, "a callback threw an exception of unknown type"};
  }
}

void fail_with_errno(std::string_view action) {
  const int code = errno;
  fail(Fault::resource, "{}: {}", action, std::generic_category().message(code));
}

}  // namespace copse
