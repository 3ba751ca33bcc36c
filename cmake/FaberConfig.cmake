# find_package(Faber), and then:
#
#   faber_add_library(TARGET SOURCE.fab [CPU NAME] [DEPENDS FILE...] [WORKING_DIRECTORY FOLDER])
#
# makes a static library of the file's `@ public` functions. What links TARGET can include SOURCE.h.
# It is made again when a .fab file beside the source or below it changes, or one of the DEPENDS does: name
# embedded data and other imports there. Embedded paths start from FOLDER, by default the present source folder.
# NAME is for `faber build --lib --cpu`.

# The compiler runs on the host, also when the library is cross-compiled.
find_program(FABER_EXECUTABLE faber HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" NO_CMAKE_FIND_ROOT_PATH)
if(NOT FABER_EXECUTABLE)
  set(Faber_FOUND FALSE)
  set(Faber_NOT_FOUND_MESSAGE "There is no `faber` on the PATH; set FABER_EXECUTABLE.")
  return()
endif()

function(faber_add_library target source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "CPU;WORKING_DIRECTORY" DEPENDS)
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "faber_add_library: unexpected arguments: ${given_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(working_folder "./${given_WORKING_DIRECTORY}" ABSOLUTE)
  if(IS_ABSOLUTE "${given_WORKING_DIRECTORY}")
    set(working_folder "${given_WORKING_DIRECTORY}")
  endif()
  get_filename_component(source "${source}" ABSOLUTE)
  get_filename_component(name "${source}" NAME_WLE)
  get_filename_component(source_folder "${source}" DIRECTORY)
  file(GLOB_RECURSE neighbours CONFIGURE_DEPENDS "${source_folder}/*.fab")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}.faber")
  set(tuning)
  if(given_CPU)
    set(tuning --cpu "${given_CPU}")
  endif()
  add_custom_command(
    OUTPUT "${output}/${name}.c" "${output}/${name}.h"
    COMMAND "${FABER_EXECUTABLE}" build --lib ${tuning} "${source}" -o "${output}"
    DEPENDS "${FABER_EXECUTABLE}" "${source}" ${neighbours} ${given_DEPENDS}
    WORKING_DIRECTORY "${working_folder}"
    VERBATIM)
  add_library(${target} STATIC "${output}/${name}.c" "${output}/${name}.h")
  target_include_directories(${target} PUBLIC "${output}")
  target_compile_features(${target} PUBLIC c_std_99)
  if(NOT MSVC)
    target_link_libraries(${target} PUBLIC m)
  endif()
endfunction()
