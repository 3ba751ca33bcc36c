# `cmake --build BUILD --target unit_tests` builds what CTest needs beyond `faber`.
add_custom_target(unit_tests)
add_subdirectory(fuzz)

find_library(CMOCKA cmocka)
find_program(PYTHON python3)
if(NOT CMOCKA OR NOT PYTHON)
  add_test(NAME prerequisites COMMAND sh -c "echo 'The tests need cmocka and Python 3.'; exit 1")
  return()
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${name} PRIVATE faber_compiler faber_runtime "${CMOCKA}")
  target_compile_definitions(${name} PRIVATE FABER_ROOT="${CMAKE_SOURCE_DIR}")
  add_dependencies(unit_tests ${name})
  add_test(NAME unit/${name} COMMAND ${name})
  list(APPEND tests unit/${name})
endforeach()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.py)
list(FILTER scripts EXCLUDE REGEX "^peers/")
foreach(script IN LISTS scripts)
  add_test(NAME ${script} COMMAND "${PYTHON}" -m unittest "${script}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  list(APPEND tests ${script})
endforeach()

# A program with no outcome beside it is a module that another imports.
file(GLOB_RECURSE outcomes CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  programs/*.expected programs/*.error programs/*.stdout)
file(GLOB programs CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" diagnostics/*.fab)
list(TRANSFORM outcomes REPLACE "\\.[a-z]+$" ".fab")
list(APPEND programs ${outcomes})
list(REMOVE_DUPLICATES programs)
foreach(program IN LISTS programs)
  add_test(NAME ${program} COMMAND "${PYTHON}" run.py "${program}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  list(APPEND tests ${program})
endforeach()

if(tests)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 1200 ENVIRONMENT
    "FABER=${CMAKE_BINARY_DIR}/faber;FABER_CACHE=${CMAKE_BINARY_DIR}/cache;FABER_SANITIZED=$<BOOL:${FABER_SANITIZE}>;PYTHONDONTWRITEBYTECODE=1")
endif()

# PoCL's LLVM replaces ASan's signal stack, so sanitized programs load no vendor's compiler.
if(tests AND FABER_SANITIZE)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT FABER_OPENCL_LIBRARY=/absent.so FABER_NVRTC_LIBRARY=/absent.so)
endif()
