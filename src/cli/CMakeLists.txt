# The command-line client. It also builds alone: cmake -S src/cli -B build/client
cmake_minimum_required(VERSION 4.4)
project(ree_client LANGUAGES CXX)

include(../../cmake/toolchain.cmake)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)
include(GNUInstallDirs)

file(STRINGS ../../ree.control version REGEX "^default_version")
string(REGEX MATCH "[0-9.]+" version "${version}")

# The files of the report become one string in the program.
file(GLOB report_files CONFIGURE_DEPENDS report/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${report_files} ../../ree.control)
foreach(path IN LISTS report_files)
  cmake_path(GET path STEM name)
  file(READ ${path} ${name})
endforeach()
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT report_template.cpp @ONLY CONTENT [[
#include <string_view>
namespace ree::cli {
extern const std::string_view kReportTemplate = R"html(@page@)html";
}
]])

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ree ${sources} ${CMAKE_CURRENT_BINARY_DIR}/report_template.cpp)
set_target_properties(ree PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}
                                     UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# These include the large headers of CLI11 and libpqxx, and compile beside the rest.
set_source_files_properties(main.cpp connection.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Formatting many rows needs optimization. Parsing the arguments does not, and compiles slowly.
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(ree PRIVATE -O1)
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
target_compile_definitions(ree PRIVATE REE_VERSION="${version}")
target_link_libraries(ree PRIVATE CLI11::CLI11 ${PUGIXML_LIBRARY} ree_pqxx Threads::Threads)
# The client runs on machines whose libstdc++ is older than that of GCC 16.
target_link_options(ree PRIVATE -static-libstdc++ -static-libgcc)

# The program prints its manual page from its table of commands.
set(manual_page ${CMAKE_BINARY_DIR}/ree.1)
add_custom_command(TARGET ree POST_BUILD COMMAND ree --manual >${manual_page}
                   BYPRODUCTS ${manual_page})

# Debian's zsh searches site-functions only under /usr/local; debian/rules sets this.
set(REE_ZSH_DIRECTORY ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
    "Where to install the completion for zsh")
install(TARGETS ree)
install(FILES ${manual_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/ree.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME ree)
install(FILES completion/ree.zsh DESTINATION ${REE_ZSH_DIRECTORY} RENAME _ree)
install(FILES completion/ree.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
