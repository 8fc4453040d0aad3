# Turing, Ampere, Hopper and both Blackwells; newer cards compile the last one's PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
file(GLOB kernels CONFIGURE_DEPENDS *.cu)
add_library(dskit_cuda STATIC runtime.cc ${kernels})
target_include_directories(dskit_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dskit_cuda PRIVATE DSKIT_CUDA=1)
target_compile_options(dskit_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${DSKIT_WERROR}>>:--Werror=all-warnings>)
target_link_libraries(dskit_cuda PRIVATE CUDA::cudart_static)

# What needs Torch's CUDA library is a module, loaded only where there is a card.
add_library(dskit_torch_cuda MODULE torch_module.cc)
target_include_directories(dskit_torch_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dskit_torch_cuda PRIVATE LibTorch::cuda CUDA::cudart_static)
target_link_options(dskit_torch_cuda PRIVATE LINKER:--no-undefined)
set_target_properties(dskit_torch_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(dskit_cuda dskit_torch_cuda)
install(TARGETS dskit_torch_cuda DESTINATION bin COMPONENT programs)
