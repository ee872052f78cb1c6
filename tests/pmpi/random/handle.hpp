// MPI objects that are freed when their last holder lets go.
#pragma once

#include <memory>

namespace copse::test {

template <class T>
using Handle = std::shared_ptr<T>;

template <class T>
Handle<T> predefined(T object) {
  return std::make_shared<T>(object);
}

template <class T>
Handle<T> construct(int (*free)(T*), auto constructor, auto... arguments) {
  Handle<T> handle(new T{}, [free](T* object) {
    free(object);
    delete object;
  });
  constructor(arguments..., handle.get());
  return handle;
}

}  // namespace copse::test
