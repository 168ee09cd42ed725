# Checks the compiler, and applies the flags in cxxflags.txt, which the Makefile reads too.
include_guard(GLOBAL)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH REE_ROOT)

separate_arguments(compiler UNIX_COMMAND "${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1}")
execute_process(COMMAND ${REE_ROOT}/scripts/check-compiler ${compiler}
                RESULT_VARIABLE compiler_status ERROR_VARIABLE compiler_message)
if(NOT compiler_status EQUAL 0)
  message(FATAL_ERROR "${compiler_message}")
endif()

file(STRINGS ${REE_ROOT}/cxxflags.txt ree_flags)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${REE_ROOT}/cxxflags.txt)
add_compile_options(${ree_flags})
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Debian's libpqxx includes <ciso646>, for which libstdc++ has a #warning.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
find_library(PQXX_ARCHIVE NAMES libpqxx.a pqxx REQUIRED)
add_library(ree_pqxx INTERFACE)
target_compile_options(ree_pqxx INTERFACE -Wno-cpp)
target_link_libraries(ree_pqxx INTERFACE ${PQXX_ARCHIVE} PkgConfig::LIBPQ)
