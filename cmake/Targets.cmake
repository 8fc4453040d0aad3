# How this project declares its targets. A new source file needs no edit here or elsewhere.

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${DSKIT_WERROR}>>:-Werror>"
  # Debian's Abseil includes <ciso646>, which warns that it is obsolete.
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-cpp>"
  # GCC raises the second falsely inside libstdc++ and Abseil.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wshadow=local;-Wno-maybe-uninitialized>")
add_link_options(LINKER:--as-needed,--gc-sections)

# A static library of every source below the current folder, except main.cc and what needs CUDA.
function(dskit_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$|/train/cuda/[^/]*$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
endfunction()

# Takes a third off the time to compile `target`. The linter does without, so a missing include still
# shows. Checkouts cannot share such objects, so it is not for what the pre-commit hook builds again.
function(dskit_precompile target)
  target_precompile_headers(${target} PRIVATE
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/status/statusor.h>
    <fmt/format.h> <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <ranges> <set>
    <span> <variant> ${ARGN})
  target_compile_options(${target} PRIVATE  # Both for ccache.
    $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess> "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

# A program made of the current folder's main.cc and its library.
function(dskit_program name library)
  add_executable(${name} main.cc)
  target_link_libraries(${name} PRIVATE ${library})
  dskit_install_program(${name})
endfunction()

# Compiles every .proto below the current folder into `target`.
function(dskit_protos target)
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
  set(folder ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${folder})
  foreach(proto IN LISTS protos)
    string(REPLACE ".proto" ".pb" stem ${folder}/${proto})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc --cpp_out=${folder} ${proto}
      DEPENDS ${PROJECT_SOURCE_DIR}/${proto}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    target_sources(${target} PRIVATE ${stem}.cc ${stem}.h)
  endforeach()
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()
