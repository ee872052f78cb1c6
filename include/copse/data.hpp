// How a program names its memory. Nothing here owns it.
#pragma once

#include <array>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "copse/layout.hpp"
#include "copse/scalar.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace copse {

// A cudaStream_t.
using GpuStream = CUstream_st*;

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

template <class R>
concept PlainRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                     Plain<std::ranges::range_value_t<R>>;

// The element of Operator::min_location and max_location.
template <class T>
struct [[gnu::packed]] Located {
  T value;
  std::int32_t location;
};

// Empty for a type that has no built-in reductions.
template <class T>
constexpr std::optional<Scalar> scalar_of() {
  using enum Scalar;
  using std::is_same_v;
  if constexpr (std::is_integral_v<T> && !is_same_v<T, bool> && sizeof(T) <= 8) {
    const auto first = static_cast<int>(std::is_signed_v<T> ? int8 : uint8);
    return static_cast<Scalar>(first + std::countr_zero(sizeof(T)));
  }
  if (is_same_v<T, std::byte>) return uint8;
  if (is_same_v<T, bool>) return boolean;
  if (is_same_v<T, Float16>) return float16;
  if (is_same_v<T, BFloat16>) return bfloat16;
  if (is_same_v<T, float>) return float32;
  if (is_same_v<T, double>) return float64;
  if (is_same_v<T, long double>) return long_double;
  if (is_same_v<T, std::complex<float>>) return complex_float32;
  if (is_same_v<T, std::complex<double>>) return complex_float64;
  if (is_same_v<T, std::complex<long double>>) return complex_long_double;
  if (is_same_v<T, Located<std::int16_t>>) return int16_int32;
  if (is_same_v<T, Located<std::int32_t>>) return int32_int32;
  if (is_same_v<T, Located<std::int64_t>>) return int64_int32;
  if (is_same_v<T, Located<float>>) return float32_int32;
  if (is_same_v<T, Located<double>>) return float64_int32;
  if (is_same_v<T, Located<long double>>) return long_double_int32;
  return {};
}

// Memory that copse reads: a span, a vector or an array, or else a layout around a pointer.
class Input {
 public:
  Input() = default;

  template <PlainRange R>
  Input(const R& range)  // NOLINT(google-explicit-constructor)
      : Input(std::ranges::data(range), Layout::contiguous(std::ranges::size(range) *
                                                           sizeof(std::ranges::range_value_t<R>))) {
  }

  template <Plain T>
  Input(const T* base, Layout layout)
      : base_(base),
        layout_(std::move(layout)),
        element_bytes_(sizeof(T)),
        scalar_(scalar_of<T>()) {}

  const void* base() const { return base_; }
  const Layout& layout() const { return layout_; }
  std::size_t bytes() const { return layout_.bytes(); }
  std::size_t element_bytes() const { return element_bytes_; }
  std::optional<Scalar> scalar() const { return scalar_; }
  bool is_on_gpu() const { return is_on_gpu_; }

 private:
  template <class T>
  friend auto on_gpu(T* base, Layout layout);

  const void* base_ = nullptr;
  Layout layout_;
  std::size_t element_bytes_ = 1;
  std::optional<Scalar> scalar_;
  bool is_on_gpu_ = false;
};

template <class R>
concept WritableRange =
    PlainRange<R> && std::ranges::borrowed_range<R> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

// Memory that copse writes.
class Output : public Input {
 public:
  Output() = default;

  template <WritableRange R>
  Output(R&& range) : Input(std::span(range)) {}  // NOLINT(google-explicit-constructor)

  template <Plain T>
    requires(!std::is_const_v<T>)
  Output(T* base, Layout layout) : Input(base, std::move(layout)) {}
};

// A single object, as either.
template <Plain T>
std::span<T, 1> one(T& object) {
  return std::span<T, 1>(&object, 1);
}

// A GPU's memory, as either. Only collectives and halos take it. A collective waits for the work in
// CUDA's legacy default stream, and for no other.
template <class T>
auto on_gpu(T* base, Layout layout) {
  std::conditional_t<std::is_const_v<T>, Input, Output> data(base, std::move(layout));
  data.is_on_gpu_ = true;
  return data;
}
template <Plain T>
auto on_gpu(T* base, std::size_t count) {
  return on_gpu(base, Layout::contiguous(count * sizeof(T)));
}

// The object whose bytes are at `place`, however that is aligned.
template <Plain T>
T load(const std::byte* place) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), place, sizeof(T));
  return std::bit_cast<T>(bytes);
}

}  // namespace copse
