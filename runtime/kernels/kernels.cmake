# Sets FABER_KERNEL_SOURCES, to be listed among the runtime library's sources.
file(GLOB FABER_KERNEL_SOURCES CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
