# Imports LibTorch from TORCH_ROOT: the `torch` folder of a wheel, or an unpacked LibTorch.
# Torch's own package fails where there is no CUDA Toolkit.
find_library(LibTorch_CPU torch_cpu HINTS ${TORCH_ROOT}/lib)
find_library(LibTorch_C10 c10 HINTS ${TORCH_ROOT}/lib)
find_path(LibTorch_INCLUDE_DIR ATen/ATen.h HINTS ${TORCH_ROOT}/include)
if(LibTorch_INCLUDE_DIR)
  file(STRINGS ${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h LibTorch_VERSION
    REGEX "^ *\"[0-9]+\\.[0-9]+\\.[0-9]+\"")
  string(REGEX MATCH "[0-9.]+" LibTorch_VERSION "${LibTorch_VERSION}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU LibTorch_C10 LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION
  REASON_FAILURE_MESSAGE "Run ./dev build, set TORCH_ROOT, or pass -DDSKIT_TRAIN=OFF.")

add_library(LibTorch::cpu INTERFACE IMPORTED)
# Searched after the system's headers, which the wheel's protobuf and fmt must not shadow.
target_compile_options(LibTorch::cpu INTERFACE "SHELL:-idirafter ${LibTorch_INCLUDE_DIR}")
target_link_libraries(LibTorch::cpu INTERFACE ${LibTorch_CPU} ${LibTorch_C10})

find_library(LibTorch_CUDA torch_cuda HINTS ${TORCH_ROOT}/lib)
find_library(LibTorch_C10_CUDA c10_cuda HINTS ${TORCH_ROOT}/lib)
if(LibTorch_CUDA)
  add_library(LibTorch::cuda INTERFACE IMPORTED)
  target_link_libraries(LibTorch::cuda INTERFACE ${LibTorch_CUDA} ${LibTorch_C10_CUDA} LibTorch::cpu)
endif()
