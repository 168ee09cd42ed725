// The one copy of the body of std::format; see precompiled.h.

#include <format>
#include <string_view>

#if _GLIBCXX_RELEASE == 16 && !defined(__clang__)
template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(
    std::__format::_Sink_iter<char>, std::string_view, std::format_context&);
#endif
