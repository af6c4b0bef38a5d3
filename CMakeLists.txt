cmake_minimum_required(VERSION 3.25)
# -g1 gives the crash log its function names and lines.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "")
project(flywheel VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(FastFloat REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(liblzf REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast/http/parser.hpp REQUIRED)
find_path(LUA_INCLUDE_DIR lua5.1/lua.h REQUIRED)
find_library(LUA_ARCHIVE liblua5.1-c++.a REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# libbacktrace comes with gcc, among its own headers and libraries.
execute_process(COMMAND gcc -print-file-name= OUTPUT_VARIABLE gcc_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(BACKTRACE_INCLUDE_DIR backtrace.h HINTS ${gcc_folder}/include REQUIRED)
find_library(BACKTRACE_ARCHIVE libbacktrace.a HINTS ${gcc_folder} REQUIRED)
find_package(GTest QUIET)
find_package(benchmark QUIET)

option(FLYWHEEL_TESTS "Build the unit tests if GoogleTest and GoogleMock are installed" ON)
option(FLYWHEEL_BENCH "Build the micro-benchmarks if Google Benchmark is installed" ON)
option(FLYWHEEL_SANITIZE "Build with ASan and UBSan, and build the fuzzers (needs clang)" OFF)

# Table rows name only the fields that they need.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers -Werror)
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Replies must not depend on whether the processor fuses a multiplication with an addition.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With optimisation, g++ 12 reports these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(FLYWHEEL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(FLYWHEEL_SANITIZE)
endif()

# Only the server is optimised at link time. Its objects also hold plain code, which the tests link in a moment.
set(optimised_by_gnu $<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>)
add_link_options($<${optimised_by_gnu}:$<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,flywheel-server>,-flto=auto,-fno-lto>>)

# precompile(TARGET FIRST_TARGET HEADER ...): the first target compiles the headers, and the others reuse them. Only the
# sanitizer build does so, since ccache then keeps nothing, and since the other builds must notice a missing include.
function(precompile target first_target)
  if(FLYWHEEL_SANITIZE AND target STREQUAL first_target)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  elseif(FLYWHEEL_SANITIZE)
    target_precompile_headers(${target} REUSE_FROM ${first_target})
  endif()
endfunction()
set(common_headers <algorithm> <array> <chrono> <cmath> <deque> <functional> <list> <map> <memory> <memory_resource>
  <optional> <set> <span> <string> <vector> <fmt/format.h>)

# A layer is a folder of src/ and a library that links only to the layers below it.
function(flywheel_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  add_library(flywheel_${name} STATIC ${sources})
  target_include_directories(flywheel_${name} PUBLIC include)
  target_compile_options(flywheel_${name} PRIVATE "$<${optimised_by_gnu}:-flto;-ffat-lto-objects>")
  target_link_libraries(flywheel_${name} PUBLIC ${ARGN})
  precompile(flywheel_${name} flywheel_base ${common_headers})
endfunction()

flywheel_layer(base fmt::fmt)
target_link_libraries(flywheel_base PRIVATE FastFloat::fast_float liblzf::liblzf)
target_include_directories(flywheel_base SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
flywheel_layer(protocol flywheel_base)
flywheel_layer(store flywheel_base)
flywheel_layer(engine flywheel_protocol flywheel_store)
target_link_libraries(flywheel_engine PRIVATE OpenSSL::Crypto)
target_compile_definitions(flywheel_engine PRIVATE FLYWHEEL_VERSION="${PROJECT_VERSION}")
flywheel_layer(commands flywheel_engine)
flywheel_layer(script flywheel_commands ${LUA_ARCHIVE} ${CMAKE_DL_LIBS} liblzf::liblzf OpenSSL::Crypto)
target_include_directories(flywheel_script SYSTEM PUBLIC ${LUA_INCLUDE_DIR}/lua5.1)
# src/script/string_table.h says why one function of Lua is replaced, which takes its static library.
set(lua_new_string _Z12luaS_newlstrP9lua_StatePKcm)
target_link_options(flywheel_script INTERFACE LINKER:--wrap=${lua_new_string},--undefined=__wrap_${lua_new_string})
flywheel_layer(persist flywheel_script)
flywheel_layer(replication flywheel_persist)
flywheel_layer(cluster flywheel_replication)
flywheel_layer(observe flywheel_cluster nlohmann_json::nlohmann_json OpenSSL::Crypto)
flywheel_layer(server flywheel_observe spdlog::spdlog OpenSSL::SSL Threads::Threads ${BACKTRACE_ARCHIVE})
# Last in the search, since clang cannot use the rest of that folder.
set_source_files_properties(src/server/crash_log.cc PROPERTIES COMPILE_OPTIONS -idirafter${BACKTRACE_INCLUDE_DIR})
target_include_directories(flywheel_server SYSTEM PRIVATE ${ASIO_INCLUDE_DIR} ${BEAST_INCLUDE_DIR})

# The dashboard's files become the rows of a table in the program. Editing one makes the next build configure again.
file(GLOB dashboard_files CONFIGURE_DEPENDS src/server/dashboard/*.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${dashboard_files})
foreach(path ${dashboard_files})
  cmake_path(GET path FILENAME name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
  string(APPEND dashboard_rows "{\"${name}\", \"${escapes}\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT generated/dashboard_files.inc CONTENT "@dashboard_rows@" @ONLY)
set_source_files_properties(src/server/http/dashboard.cc PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

add_executable(flywheel-server src/server/main.cc)
target_link_libraries(flywheel-server PRIVATE flywheel_server)

add_executable(flywheel-reference src/server/reference_main.cc)
target_link_libraries(flywheel-reference PRIVATE flywheel_server)

add_subdirectory(conf/package)
if(FLYWHEEL_TESTS AND TARGET GTest::gmock)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FLYWHEEL_BENCH AND benchmark_FOUND)
  add_subdirectory(bench)
endif()
