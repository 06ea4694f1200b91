// What the checks of NVIDIA's headers share. They name our namespace `ours`.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#define SAME(our, their) static_assert(static_cast<long>(our) == static_cast<long>(their))
#define FIELD(Our, our, Their, their)                                \
  static_assert(offsetof(ours::Our, our) == offsetof(Their, their)); \
  static_assert(sizeof(std::declval<ours::Our>().our) == sizeof(std::declval<Their>().their))

// Two types are passed alike if both are pointers or both are integers of one size.
// What a pointer to an integer points to must have one size too.
template <class Our, class Their>
struct Alike
    : std::bool_constant<sizeof(Our) == sizeof(Their) && !std::is_pointer_v<Our> && !std::is_pointer_v<Their>> {};

template <class Our, class Their>
struct Alike<Our*, Their*> {
  static constexpr bool check() {
    if constexpr (std::is_function_v<Our> || std::is_pointer_v<Our> || std::is_integral_v<Our> || std::is_enum_v<Our>) {
      return Alike<std::remove_cv_t<Our>, std::remove_cv_t<Their>>::value;
    }
    return true;
  }
  static constexpr bool value = check();
};

template <class OurResult, class... Our, class TheirResult, class... Their>
struct Alike<OurResult(Our...), TheirResult(Their...)>
    : std::bool_constant<Alike<OurResult*, TheirResult*>::value && (Alike<Our, Their>::value && ...)> {};
