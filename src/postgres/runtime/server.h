// Includes PostgreSQL's base headers for use from C++. Include it before any other server header.
#pragma once

extern "C" {
// clang-format off
#include <postgres.h>
#include <fmgr.h>
// clang-format on
}

#if PG_VERSION_NUM < 150001
#error "ree requires PostgreSQL 15.1 or later"
#endif

// These macros conflict with names in the C++ standard library.
#undef _
#undef dgettext
#undef dngettext
#undef fprintf
#undef gettext
#undef ngettext
#undef printf
#undef snprintf
#undef sprintf
#undef strerror
#undef vfprintf
#undef vprintf
#undef vsnprintf
#undef vsprintf
