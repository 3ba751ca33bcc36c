# Writes embedded_table.c, which defines what src/driver/build/embedded.h declares. Runs in the build folder.
include("${CMAKE_CURRENT_BINARY_DIR}/embed_inputs.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/older_glibc.cmake")

set(count 0)
set(build_hashes "${settings}")
set(runtime_hashes "${settings}")

macro(embed name path)
  file(SIZE "${path}" size)
  file(SHA1 "${path}" hash)
  string(APPEND build_hashes "${name}${hash}")
  if("${name}" MATCHES "^runtime/")
    string(APPEND runtime_hashes "${name}${hash}")
  endif()
  string(APPEND blobs "EMBED(faber_embedded_${count}, \"${path}\");\n")
  string(APPEND rows "    {\"${name}\", faber_embedded_${count}, ${size}},\n")
  math(EXPR count "${count} + 1")
endmacro()

foreach(path IN LISTS files)
  file(RELATIVE_PATH name "${root}" "${path}")
  embed("${name}" "${path}")
endforeach()
list(FILTER archives INCLUDE REGEX "\\.a$")
file(MAKE_DIRECTORY embedded)
foreach(path IN LISTS archives)
  get_filename_component(name "${path}" NAME)
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}")
  copy_for_older_glibc("${path}" "${copy}")
  embed("runtime/${name}" "${copy}")
endforeach()
foreach(path IN LISTS compiler_inputs)
  file(SHA1 "${path}" hash)
  string(APPEND build_hashes "${hash}")
endforeach()
string(SHA1 build_id "${build_hashes}")
string(SHA1 runtime_id "${runtime_hashes}")

file(WRITE embedded_table.c [[
#include "driver/build/embedded.h"

#ifdef __APPLE__
#define SECTION "__TEXT,__const"
#else
#define SECTION ".rodata"
#endif
#define EMBED(symbol, path) \
    __asm__(".pushsection " SECTION "\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __asm__(#symbol) __attribute__((visibility("hidden")))

]] "${blobs}
const EmbeddedFile embedded_files[] = {
${rows}};
const size_t embedded_file_count = ${count};
const char embedded_build_id[] = \"${build_id}\";
const char embedded_runtime_id[] = \"${runtime_id}\";
")
