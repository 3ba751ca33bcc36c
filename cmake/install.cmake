# What `make install` adds to the binary: the manual page, completions, the docs and the examples.
set(generated "${CMAKE_BINARY_DIR}/generated")
function(install_generated kind name folder)
  add_custom_command(
    OUTPUT "${generated}/${name}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${generated}"
    COMMAND faber generate ${kind} > "${generated}/${name}"
    DEPENDS faber)
  set(generated_files ${generated_files} "${generated}/${name}" PARENT_SCOPE)
  install(FILES "${generated}/${name}" DESTINATION "share/${folder}")
endfunction()

install_generated(man faber.1 man/man1)
install_generated(bash faber bash-completion/completions)
install_generated(zsh _faber zsh/site-functions)
install_generated(fish faber.fish fish/vendor_completions.d)
add_custom_target(manuals ALL DEPENDS ${generated_files})

install(DIRECTORY docs/ DESTINATION share/doc/faber)
install(FILES LICENSE DESTINATION share/doc/faber)
install(DIRECTORY examples editors DESTINATION share/faber PATTERN __pycache__ EXCLUDE PATTERN node_modules EXCLUDE)
install(FILES cmake/FaberConfig.cmake DESTINATION share/cmake/Faber)
