# Links gRPC, Protocol Buffers and Abseil from their archives. As some fifty shared libraries they
# take longer to load than a small network takes to answer. OpenSSL, zlib and c-ares stay shared.

function(sepset_archive_of library result)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${library})
  if(NOT EXISTS ${archive})
    message(FATAL_ERROR "There is no ${archive}; configure with -DSEPSET_STATIC_RPC=OFF")
  endif()
  set(${result} ${archive} PARENT_SCOPE)
endfunction()

# Debian's archives cannot go into a shared library, so those keep the shared versions. The archives
# call each other in both directions, so the linker searches them as a group.
function(sepset_link_programs_to target)
  list(JOIN ARGN " " archives)
  get_target_property(shared ${target} INTERFACE_LINK_LIBRARIES)
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  list(TRANSFORM shared REPLACE ".+" "$<$<NOT:${is_program}>:\\0>")
  set(static "$<${is_program}:-Wl,--start-group ${archives} -Wl,--end-group>")
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${static} ${shared})
endfunction()

get_target_property(library absl::base LOCATION)
sepset_archive_of(${library} archive)
cmake_path(GET archive PARENT_PATH folder)
file(GLOB archives ${folder}/libabsl_*.a)
sepset_link_programs_to(sepset::abseil ${archives})
sepset_archive_of(${Protobuf_LIBRARY} archive)
sepset_link_programs_to(sepset::protobuf ${archive} -lz)

set(group "")
foreach(library IN LISTS GRPC_REFLECTION GRPC_LINK_LIBRARIES Protobuf_LIBRARY)
  if(library MATCHES "/lib(grpc|gpr|upb|utf8_|address_sorting|re2|absl_|protobuf)[^/]*$")
    sepset_archive_of(${library} library)
  elseif(NOT IS_ABSOLUTE ${library})
    set(library -l${library})
  endif()
  list(APPEND group ${library})
endforeach()
list(REMOVE_DUPLICATES group)
list(JOIN group " " group)
set_target_properties(sepset::grpc PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${GRPC_INCLUDE_DIRS}"
  INTERFACE_COMPILE_OPTIONS "${GRPC_CFLAGS_OTHER}"
  INTERFACE_LINK_LIBRARIES "-Wl,--start-group ${group} -Wl,--end-group")
