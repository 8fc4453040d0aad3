find_package(LibTorch 2.10 REQUIRED)
set(DSKIT_TORCH_VERSION ${LibTorch_VERSION} CACHE INTERNAL "For tools/stage.sh")
pkg_check_modules(Pretrained REQUIRED IMPORTED_TARGET hdf5 libcurl)
find_library(ONNX_PROTO onnx_proto REQUIRED)

dskit_library(dskit_train)
dskit_precompile(dskit_train)
target_link_libraries(dskit_train
  PUBLIC dskit_validate
  PRIVATE LibTorch::cpu PkgConfig::Pretrained ${ONNX_PROTO})
# Lets loops vectorise, and still keeps the order of sums, infinities and NaN.
target_compile_options(dskit_train
  PRIVATE -ffp-contract=fast -fno-math-errno -fno-trapping-math
  PUBLIC -fopenmp -Wno-psabi)
# At -O2, GCC leaves the renderer's rows scalar; and while it minds NaN, it clamps without min and max.
set_source_files_properties(data/render_rows.cc PROPERTIES
  COMPILE_OPTIONS "-O3;-ffinite-math-only;-fno-signed-zeros" SKIP_PRECOMPILE_HEADERS ON)
# c10d's headers reach into those of Torch's C++ frontend.
set(torch_frontend -idirafter${LibTorch_INCLUDE_DIR}/torch/csrc/api/include)
set_source_files_properties(ranks/meeting.cc PROPERTIES COMPILE_OPTIONS ${torch_frontend})
# Not CMake's OpenMP target, whose runtime would compete with the one that Torch brings.
target_link_options(dskit_train PUBLIC -fopenmp)

dskit_program(dstrain dskit_train)

include(CheckLanguage)
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)  # It may have been installed since.
endif()
if(DSKIT_CARDS)
  check_language(CUDA)
endif()
set(has_cuda OFF)
if(DSKIT_CARDS AND CMAKE_CUDA_COMPILER AND TARGET LibTorch::cuda)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
  string(REGEX REPLACE ".*release ([0-9.]+).*" "\\1" nvcc_version "${nvcc_version}")
  if(nvcc_version VERSION_GREATER_EQUAL 13.5)
    set(has_cuda ON)
  else()
    message(WARNING "dstrain is built for the CPU alone: nvcc is ${nvcc_version}, and CUDA needs 13.5.")
  endif()
endif()
if(NOT has_cuda AND NOT "$ENV{DSKIT_NEED_CUDA}" STREQUAL "")
  message(FATAL_ERROR "DSKIT_NEED_CUDA is set, and that needs nvcc 13.5 or later and a LibTorch with CUDA.")
endif()
if(has_cuda)
  add_subdirectory(cuda)
  target_link_libraries(dskit_train PRIVATE dskit_cuda)
  add_subdirectory(ranks/nccl)
endif()
target_compile_definitions(dskit_train PUBLIC DSKIT_CUDA=$<BOOL:${has_cuda}>)
