# copy_for_older_glibc(ARCHIVE COPY) needs the programs that `nm` and `objcopy` name.
#
# From 2.38 on, glibc's headers turn `strtol` and `sscanf` into `__isoc23_strtol` and the like, in our code and
# in the system's archives. The user's toolchain, such as conda's, may bring an older glibc that lacks these. The
# copy asks for the older functions, which differ only in not reading a `0b` prefix.
function(copy_for_older_glibc archive copy)
  execute_process(COMMAND "${nm}" -u "${archive}" OUTPUT_VARIABLE wanted ERROR_QUIET)
  string(REGEX MATCHALL "__isoc23_[a-z_]+" symbols "${wanted}")
  if(NOT symbols)
    configure_file("${archive}" "${copy}" COPYONLY)
    return()
  endif()
  list(REMOVE_DUPLICATES symbols)
  foreach(symbol IN LISTS symbols)
    string(REPLACE __isoc23_ "" older "${symbol}")
    string(REGEX REPLACE "^(.*scanf)$" "__isoc99_\\1" older "${older}")
    list(APPEND renames "--redefine-sym=${symbol}=${older}")
  endforeach()
  execute_process(COMMAND "${objcopy}" ${renames} "${archive}" "${copy}" RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "objcopy could not rewrite ${archive}: ${failure}")
  endif()
endfunction()
