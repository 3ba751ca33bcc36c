# The Python package. `make python` puts it together in BUILD/python; a wheel is its install component.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module QUIET)
if(NOT Python_FOUND)
  set(reason "The Python package needs Python 3.11 or later, with its headers (python3-dev).")
  if(SKBUILD)
    message(FATAL_ERROR "${reason}")
  endif()
  add_custom_target(python COMMAND echo "${reason}" COMMAND false VERBATIM)
  return()
endif()

set(package "${CMAKE_CURRENT_BINARY_DIR}/faber")
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(faber_native MODULE EXCLUDE_FROM_ALL ${native_sources})
add_dependencies(faber_native faber_runtime)
set_target_properties(faber_native PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package}"
  LINK_DEPENDS "$<TARGET_FILE:faber_runtime>")
target_compile_definitions(faber_native PRIVATE
  Py_LIMITED_API=0x030B0000 FABER_VERSION="${PROJECT_VERSION}")
target_include_directories(faber_native PRIVATE ../runtime)
target_include_directories(faber_native SYSTEM PRIVATE ${Python_INCLUDE_DIRS})

# Compiled modules call any part of the runtime, so all of it goes in. The archives of its dependencies
# are seldom built to go into a shared object.
if(APPLE)
  target_link_libraries(faber_native PRIVATE
    "-Wl,-force_load,$<TARGET_FILE:faber_runtime>" -Wl,-undefined,dynamic_lookup)
else()
  target_link_libraries(faber_native PRIVATE
    -Wl,--whole-archive "$<TARGET_FILE:faber_runtime>" -Wl,--no-whole-archive -Wl,-Bsymbolic-functions
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
endif()
target_link_libraries(faber_native PRIVATE png jpeg minizip z jansson utf8proc Threads::Threads m ${CMAKE_DL_LIBS}
  $<$<PLATFORM_ID:Darwin>:iconv>)

add_custom_target(python
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${CMAKE_CURRENT_SOURCE_DIR}/faber" "${package}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${package}/bin"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:faber>" "${package}/bin"
  DEPENDS faber faber_native
  VERBATIM)

install(PROGRAMS "$<TARGET_FILE:faber>" DESTINATION faber/bin COMPONENT python EXCLUDE_FROM_ALL)
install(FILES "$<TARGET_FILE:faber_native>" DESTINATION faber COMPONENT python EXCLUDE_FROM_ALL)
