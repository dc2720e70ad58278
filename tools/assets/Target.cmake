
  set(target "@TARGET@")
  add_library("${target}" @TYPE@ IMPORTED)
  set_target_properties("${target}" PROPERTIES
    IMPORTED_LOCATION "@LOCATION@"
    IMPORTED_SONAME "@SONAME@"
    INTERFACE_COMPILE_DEFINITIONS "@DEFINITIONS@"
    INTERFACE_COMPILE_OPTIONS "@OPTIONS@"
    INTERFACE_LINK_DIRECTORIES "${toolkit_libraries}"
    INTERFACE_LINK_LIBRARIES "@LIBRARIES@")
  if(@DEVICE_LINK@)
    set_target_properties("${target}" PROPERTIES
      IMPORTED_LINK_INTERFACE_LANGUAGES CUDA
      CUDA_SEPARABLE_COMPILATION ON)
  endif()
  foreach(archive IN ITEMS @WHOLE@)
    set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_LINK_OPTIONS
      "$<HOST_LINK:LINKER:SHELL:--whole-archive \"${archive}\" --no-whole-archive>")
  endforeach()
  # CMake refuses a folder that does not exist.
  foreach(folder IN ITEMS @FOLDERS@ ${toolkit_headers})
    if(IS_DIRECTORY "${folder}")
      set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    endif()
  endforeach()
  # A feature asks for that standard or a later one, but CMake must know it for the compiler.
  string(REGEX MATCH "[0-9]+$" year "@STANDARD@")
  foreach(language IN ITEMS CXX CUDA)
    string(TOLOWER "${language}_std_${year}" feature)
    list(FIND CMAKE_${language}_COMPILE_FEATURES "${feature}" known)
    if(known GREATER -1)
      set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_COMPILE_FEATURES "${feature}")
    elseif(year)
      set_property(TARGET "${target}" APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
        "$<$<COMPILE_LANGUAGE:${language}>:-std=@STANDARD@>")
    endif()
  endforeach()
