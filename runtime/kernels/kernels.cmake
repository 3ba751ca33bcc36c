# Adds the kernels to faber_runtime. tiles.c is built once for each instruction set and element type.
set(kernels "${CMAKE_CURRENT_LIST_DIR}")
file(GLOB kernel_sources CONFIGURE_DEPENDS "${kernels}/*.c")
list(REMOVE_ITEM kernel_sources "${kernels}/tiles.c")
target_sources(faber_runtime PRIVATE ${kernel_sources})
set_source_files_properties("${kernels}/matmul.c" PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

# The arguments after `vector_bytes` are compiler flags.
function(add_tiles name vector_bytes)
  foreach(bits 32 64)
    set(tiles faber_tiles_${name}_f${bits})
    math(EXPR element_bytes "${bits} / 8")
    add_library(${tiles} OBJECT "${kernels}/tiles.c")
    target_include_directories(${tiles} PRIVATE "${kernels}/..")
    target_compile_definitions(${tiles} PRIVATE
      TILES_NAME=${tiles} VECTOR_BYTES=${vector_bytes} ELEMENT_BYTES=${element_bytes})
    # Tracking variables through the unrolled tiles would double the time of a debug build.
    target_compile_options(${tiles} PRIVATE -O2 -g1 -fPIC -ffp-contract=off ${ARGN})
    target_sources(faber_runtime PRIVATE $<TARGET_OBJECTS:${tiles}>)
  endforeach()
endfunction()

add_tiles(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_tiles(avx2 32 -mavx2 -mfma)
  add_tiles(avx512 64 -mavx512f -mfma)
endif()
