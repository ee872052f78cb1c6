#include "profile/python_frames.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/immovable.hpp"
#include "base/spin_lock.hpp"
#include "profile/stacks.hpp"

namespace copse::profile {
namespace {

// The part of CPython's interface that copse uses, which is the same from version 3.9 on. copse is
// built without Python, and finds these in the process.
class Python {
 public:
  struct Object;

  Python() {
    find(is_initialized, "Py_IsInitialized");
    find(take_lock, "PyGILState_Ensure");
    find(release_lock, "PyGILState_Release");
    find(current_frame, "PyEval_GetFrame");
    find(caller_of, "PyFrame_GetBack");
    find(code_of, "PyFrame_GetCode");
    find(line_of, "PyFrame_GetLineNumber");
    find(attribute_of, "PyObject_GetAttrString");
    find(as_text, "PyUnicode_AsUTF8");
    find(pending_error, "PyErr_Occurred");
    find(clear_error, "PyErr_Clear");
    find(hold, "Py_IncRef");
    find(drop, "Py_DecRef");
  }

  bool is_whole = true;
  int (*is_initialized)() = nullptr;
  int (*take_lock)() = nullptr;
  void (*release_lock)(int) = nullptr;
  Object* (*current_frame)() = nullptr;  // the only one that returns a borrowed reference
  Object* (*caller_of)(Object*) = nullptr;
  Object* (*code_of)(Object*) = nullptr;
  int (*line_of)(Object*) = nullptr;
  Object* (*attribute_of)(Object*, const char*) = nullptr;
  const char* (*as_text)(Object*) = nullptr;
  Object* (*pending_error)() = nullptr;
  void (*clear_error)() = nullptr;
  void (*hold)(Object*) = nullptr;
  void (*drop)(Object*) = nullptr;

 private:
  template <class Function>
  void find(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
    is_whole = is_whole && function != nullptr;
  }
};

using Reference = std::unique_ptr<Python::Object, void (*)(Python::Object*)>;

class InterpreterLock : Immovable {
 public:
  explicit InterpreterLock(const Python& python) : python_(python), state_(python.take_lock()) {}
  ~InterpreterLock() { python_.release_lock(state_); }

 private:
  const Python& python_;
  int state_;
};

std::string text_attribute(const Python& python, Python::Object* object, const char* name) {
  const Reference value(python.attribute_of(object, name), python.drop);
  const char* const text = value ? python.as_text(value.get()) : nullptr;
  if (text == nullptr) python.clear_error();
  return text != nullptr ? text : "?";
}

// A line that is known keeps its code object alive, so that no other gets that address.
const void* name_frame(const Python& python, Python::Object* frame) {
  static SpinLock mutex;  // Python may be built without a lock of its own
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): Python's exit handlers may still call
  static auto& known = *new std::map<std::pair<Python::Object*, int>, const void*>;
  const Reference code(python.code_of(frame), python.drop);
  const std::pair key(code.get(), python.line_of(frame));
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  const std::string file = text_attribute(python, code.get(), "co_filename");
  const void* const named =
      frame_of_line({.module = file,
                     .function = text_attribute(python, code.get(), "co_name"),
                     .file = file,
                     .line = std::max(key.second, 0)});
  const std::scoped_lock lock(mutex);
  if (named != nullptr && known.emplace(key, named).second) python.hold(code.get());
  return named;
}

}  // namespace

// A call with an exception on its way comes from a destructor, and must not disturb that exception.
std::size_t find_python_frames(std::span<const void*> frames, std::string_view library) {
  static const Python python;
  if (!python.is_whole || python.is_initialized() == 0) return 0;
  const InterpreterLock lock(python);
  if (python.pending_error() != nullptr) return 0;
  Reference frame(python.current_frame(), python.drop);
  python.hold(frame.get());
  std::size_t count = 0;
  while (frame) {
    const void* const named = name_frame(python, frame.get());
    if (named == nullptr) break;
    if (library.empty() || !line_of(named)->file.starts_with(library)) frames[count++] = named;
    frame.reset(count < frames.size() ? python.caller_of(frame.get()) : nullptr);
  }
  return count;
}

}  // namespace copse::profile
