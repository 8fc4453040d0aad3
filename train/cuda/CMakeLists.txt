# Turing, Ampere, Hopper and both Blackwells; newer cards compile the last one's PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
endif()
unset(CMAKE_CXX_STANDARD)  # CMake 3.25 does not know that nvcc 13 has C++20.
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(dskit_cuda STATIC kernels.cu)
target_include_directories(dskit_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dskit_cuda PRIVATE DSKIT_CUDA=1)
target_compile_options(dskit_cuda PRIVATE -std=c++20 --expt-relaxed-constexpr
  $<$<BOOL:${DSKIT_WERROR}>:--Werror=all-warnings>)
target_link_libraries(dskit_cuda PRIVATE CUDA::cudart_static)
