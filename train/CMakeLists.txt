find_package(LibTorch 2.10 REQUIRED)
set(DSKIT_TORCH_VERSION ${LibTorch_VERSION} CACHE INTERNAL "For tools/stage.sh")
pkg_check_modules(Pretrained REQUIRED IMPORTED_TARGET hdf5 libcurl)
find_library(ONNX_PROTO onnx_proto REQUIRED)

dskit_library(dskit_train)
target_link_libraries(dskit_train
  PUBLIC dskit_validate
  PRIVATE LibTorch::cpu PkgConfig::Pretrained ${ONNX_PROTO})
# Lets loops vectorise, and still keeps the order of sums, infinities and NaN.
target_compile_options(dskit_train
  PRIVATE -ffp-contract=fast -fno-math-errno -fno-trapping-math
  PUBLIC -fopenmp -Wno-psabi)
# At -O2, GCC leaves the renderer's rows scalar.
set_source_files_properties(data/render.cc PROPERTIES COMPILE_OPTIONS -O3)
# Not CMake's OpenMP target, whose runtime would compete with the one that Torch brings.
target_link_options(dskit_train PUBLIC -fopenmp)

dskit_program(dstrain dskit_train)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  add_subdirectory(cuda)
  target_link_libraries(dskit_train PRIVATE dskit_cuda)
endif()
target_compile_definitions(dskit_train PUBLIC DSKIT_CUDA=$<BOOL:${CMAKE_CUDA_COMPILER}>)
