# Links gRPC, Protocol Buffers and Abseil from their archives. As some fifty shared libraries they
# take longer to load than a small network takes to answer. OpenSSL, zlib and c-ares stay shared.

function(sepset_archive_of library result)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${library})
  if(NOT EXISTS ${archive})
    message(FATAL_ERROR "There is no ${archive}; configure with -DSEPSET_STATIC_RPC=OFF")
  endif()
  set(${result} ${archive} PARENT_SCOPE)
endfunction()

get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^absl::|^protobuf::libprotobuf$")
foreach(target IN LISTS imported)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    get_target_property(library ${target} LOCATION)
    sepset_archive_of(${library} archive)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION_${config} ${archive})
  endif()
endforeach()

# The archives call each other in both directions, so the linker searches them as a group.
set(group "")
foreach(library IN LISTS GRPC_LINK_LIBRARIES Protobuf_LIBRARY)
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
