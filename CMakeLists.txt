# Sources, embedded files and tests are found by globs, so adding a file needs no edit here.
cmake_minimum_required(VERSION 3.18)
project(faber VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
endif()
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Debug is_debug)
option(FABER_SANITIZE "Use ASan and UBSan in the compiler, the runtime and compiled programs" OFF)
option(FABER_FUZZ "With clang and FABER_SANITIZE: build the targets of tests/fuzz for libFuzzer" OFF)
option(FABER_WERROR "Treat warnings as errors" ${is_debug})

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on: a stop is better than a wrong program.
set(CMAKE_C_FLAGS_RELEASE "-O2")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER "${CCACHE}")
endif()

add_compile_options(-Wall -Wextra $<$<BOOL:${FABER_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(is_debug OR FABER_SANITIZE)
  add_compile_definitions(FABER_VERIFY_IR)
endif()
if(FABER_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer -g1)
  add_link_options(${sanitizers})
  add_compile_definitions(FABER_SANITIZE)
endif()
if(FABER_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Dependencies are static archives: compiled programs link them too, and their users install nothing.
if(APPLE) # Its zlib is part of the system, and only shared.
  find_library(ARCHIVE_z z REQUIRED)
endif()
find_package(Threads REQUIRED)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)
find_path(MINIZIP_HEADERS minizip/unzip.h REQUIRED)
find_path(PNG_HEADERS png.h REQUIRED)
find_path(JPEG_HEADERS jpeglib.h REQUIRED)
include_directories(SYSTEM "${XXHASH_HEADERS}" "${MINIZIP_HEADERS}" "${PNG_HEADERS}" "${JPEG_HEADERS}")
foreach(name png jpeg minizip z jansson utf8proc xxhash)
  find_library(ARCHIVE_${name} lib${name}.a REQUIRED)
endforeach()
set(archives "${ARCHIVE_png}" "${ARCHIVE_jpeg}" "${ARCHIVE_minizip}" "${ARCHIVE_z}" "${ARCHIVE_jansson}" "${ARCHIVE_utf8proc}")

# The runtime: what compiled programs link. It is optimised in every build.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime/kernels/[^/]*$")
add_library(faber_runtime_options INTERFACE)
target_include_directories(faber_runtime_options INTERFACE runtime)
target_compile_options(faber_runtime_options INTERFACE
  -O2 -fPIC -ffp-contract=fast -fno-math-errno -ffunction-sections -fdata-sections)
add_library(faber_runtime STATIC ${runtime_sources})
target_include_directories(faber_runtime PUBLIC runtime)
target_link_libraries(faber_runtime PRIVATE faber_runtime_options PUBLIC ${archives} Threads::Threads m ${CMAKE_DL_LIBS}
  $<$<PLATFORM_ID:Darwin>:iconv>)
include(runtime/kernels/kernels.cmake)

# The compiler.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER compiler_sources EXCLUDE REGEX "/src/driver/main\\.c$")
add_library(faber_compiler STATIC ${compiler_sources})
target_include_directories(faber_compiler PUBLIC src)
# Tracing comparisons finds the marks of binary files, but would only slow the fuzzing of source.
target_compile_options(faber_compiler PRIVATE $<$<BOOL:${FABER_FUZZ}>:-fno-sanitize-coverage=trace-cmp>)
target_compile_definitions(faber_compiler PUBLIC FABER_VERSION="${PROJECT_VERSION}")
target_link_libraries(faber_compiler PUBLIC faber_embedded faber_runtime ${archives} "${ARCHIVE_xxhash}" Threads::Threads m)

# The files that travel inside the binary (see src/driver/build/embedded.h).
file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS std/*.fab locales/* docs/errors/*.md runtime/*.h)
file(GLOB_RECURSE compiler_inputs CONFIGURE_DEPENDS src/*.c src/*.h src/*.def)
file(GENERATE OUTPUT embed_inputs.cmake CONTENT "
set(root [[${CMAKE_SOURCE_DIR}]])
set(files [[${embedded_files}]])
set(archives [[$<TARGET_FILE:faber_runtime>;${archives}]])
set(nm [[${CMAKE_NM}]])
set(objcopy [[${CMAKE_OBJCOPY}]])
set(compiler_inputs [[${compiler_inputs}]])
set(settings [[${CMAKE_BUILD_TYPE} ${FABER_SANITIZE}]])
")
add_custom_command(
  OUTPUT embedded_table.c
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS cmake/embed.cmake cmake/older_glibc.cmake "${CMAKE_BINARY_DIR}/embed_inputs.cmake" faber_runtime
          ${embedded_files} ${archives} ${compiler_inputs}
  VERBATIM)
add_library(faber_embedded STATIC "${CMAKE_BINARY_DIR}/embedded_table.c")
target_include_directories(faber_embedded PRIVATE src)

add_executable(faber src/driver/main.c)
target_link_libraries(faber PRIVATE faber_compiler)
install(TARGETS faber)
include(cmake/install.cmake)

add_subdirectory(python)
if(NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests)
endif()
