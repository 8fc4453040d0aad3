# Torch's wheel has the headers of NCCL, cuBLAS, cuSPARSE and cuSOLVER beside it.
find_package(CUDAToolkit REQUIRED)
find_library(LibTorch_CUDA torch_cuda HINTS ${TORCH_ROOT}/lib)
find_library(LibTorch_C10_CUDA c10_cuda HINTS ${TORCH_ROOT}/lib)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${TORCH_ROOT}/../nvidia/nccl/include)
find_path(CUSOLVER_INCLUDE_DIR cusolverDn.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${TORCH_ROOT}/../nvidia/cu13/include)
if(NOT (LibTorch_CUDA AND LibTorch_C10_CUDA AND NCCL_INCLUDE_DIR AND CUSOLVER_INCLUDE_DIR))
  message(WARNING "dstrain is built for one card: Torch's CUDA libraries, nccl.h or cusolverDn.h were not found.")
  return()
endif()

add_library(dskit_nccl MODULE main.cc)
set_target_properties(dskit_nccl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_definitions(dskit_nccl PRIVATE USE_C10D_NCCL)
target_compile_options(dskit_nccl PRIVATE ${torch_frontend} -O0)
target_include_directories(dskit_nccl PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(dskit_nccl SYSTEM PRIVATE
  ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS} ${CUSOLVER_INCLUDE_DIR})
target_link_libraries(dskit_nccl PRIVATE ${LibTorch_CUDA} ${LibTorch_C10_CUDA} LibTorch::cpu)
add_dependencies(dstrain dskit_nccl)
install(TARGETS dskit_nccl DESTINATION bin COMPONENT programs)
