// The library headers that nearly every unit parses. The Makefile and scripts/lint compile them
// once. Sources still include what they use.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <format>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

// libstdc++ 16 shares the body of std::format only with C++20 programs, so each unit would compile
// it again. common/format_instantiation.cpp has the one copy.
#if _GLIBCXX_RELEASE == 16 && !defined(__clang__)
extern template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(
    std::__format::_Sink_iter<char>, std::string_view, std::format_context&);
#endif
