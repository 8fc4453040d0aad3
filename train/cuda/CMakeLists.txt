# Turing, Ampere, Hopper and both Blackwells; newer cards compile the last one's PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
endif()
enable_language(CUDA)
# CMake 3.25 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit REQUIRED)

add_library(dskit_cuda STATIC kernels.cu)
target_include_directories(dskit_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dskit_cuda PRIVATE DSKIT_CUDA=1)
target_compile_options(dskit_cuda PRIVATE --expt-relaxed-constexpr
  $<$<BOOL:${DSKIT_WERROR}>:--Werror=all-warnings>)
target_link_libraries(dskit_cuda PRIVATE CUDA::cudart_static)
