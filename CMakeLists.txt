# Builds the tests and the command-line client. The Makefile builds the extension and its engine.
cmake_minimum_required(VERSION 4.4)
project(ree LANGUAGES CXX)

option(REE_WERROR "Treat compiler warnings as errors" OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${REE_WERROR})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(cmake/toolchain.cmake)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(Threads REQUIRED)

# The Makefile reads CXX, OPTIMIZATION and EXTRA_CXXFLAGS from the environment of the build.
set(engine_archive ${PROJECT_SOURCE_DIR}/build/extension/libree_engine.a)
add_custom_target(make_engine COMMAND make --silent -C ${PROJECT_SOURCE_DIR} engine
                  BYPRODUCTS ${engine_archive})
add_library(ree_engine INTERFACE)
add_dependencies(ree_engine make_engine)
target_include_directories(ree_engine INTERFACE include src)
target_link_libraries(ree_engine INTERFACE ${engine_archive} Boost::headers Eigen3::Eigen ICU::uc
                                           Threads::Threads)

add_subdirectory(src/cli)

# The tests compile without optimization, which takes less time than it would save. The code that
# they share does the heavy loops.
file(GLOB support_sources CONFIGURE_DEPENDS test/support/*.cpp test/oracle/*.cpp)
add_library(ree_test_support STATIC ${support_sources})
target_compile_options(ree_test_support PRIVATE -O1)
target_include_directories(ree_test_support PUBLIC test)
target_link_libraries(ree_test_support PUBLIC ree_engine)
set_target_properties(ree_test_support PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# A test program for each directory of test/engine, such as engine_discovery_tests, as one unit.
add_custom_target(engine_tests)
file(GLOB engine_test_directories CONFIGURE_DEPENDS LIST_DIRECTORIES true test/engine/*)
foreach(directory IN LISTS engine_test_directories)
  cmake_path(GET directory FILENAME module)
  set(program engine_${module}_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE ree_test_support GTest::gmock_main)
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(engine_tests ${program})
endforeach()

# The server loads this library, so it is built for the PostgreSQL that PG_CONFIG names.
set(pg_config pg_config)
if(DEFINED ENV{PG_CONFIG})
  set(pg_config $ENV{PG_CONFIG})
endif()
execute_process(COMMAND ${pg_config} --includedir-server OUTPUT_VARIABLE server_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_library(injector MODULE test/faults/injector.cpp)
target_include_directories(injector PRIVATE src test)
target_include_directories(injector SYSTEM PRIVATE ${server_headers} src/postgres/compat)

file(GLOB server_test_sources CONFIGURE_DEPENDS test/server/*.cpp)
add_executable(server_tests ${server_test_sources})
add_dependencies(server_tests injector)
target_include_directories(server_tests PRIVATE test)
target_link_libraries(server_tests PRIVATE ree_pqxx GTest::gmock_main)
# One unit parses the headers of GoogleTest and libpqxx once.
set_target_properties(server_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
