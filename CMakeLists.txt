# Built by cmake-js through `bertmcn setup`, which passes LIBTORCH_ROOT.
cmake_minimum_required(VERSION 3.18)
project(bertmcn LANGUAGES CXX)

if(NOT EXISTS "${LIBTORCH_ROOT}/include/ATen/ATen.h")
  message(FATAL_ERROR "LIBTORCH_ROOT does not name a libtorch folder. Run `npm run build`, which finds one.")
endif()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS native/*.cpp)
list(FILTER SOURCES EXCLUDE REGEX "/native/kernels/(avx|neon)[^/]*$")
add_library(bertmcn MODULE ${SOURCES} ${CMAKE_JS_SRC})

# No RPATH: lib/setup/open.ts opens libtorch first, so one binary works wherever libtorch lies.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set_target_properties(bertmcn PROPERTIES
  PREFIX "" SUFFIX ".node" SKIP_BUILD_RPATH ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON)
target_include_directories(bertmcn PRIVATE native)
target_include_directories(bertmcn SYSTEM PRIVATE
  ${CMAKE_JS_INC} "${LIBTORCH_ROOT}/include" "${LIBTORCH_ROOT}/include/torch/csrc/api/include")
target_compile_definitions(bertmcn PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
  NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
# Without -fopenmp, at::parallel_for runs serially.
target_compile_options(bertmcn PRIVATE -fopenmp -Wall -Wextra)
target_precompile_headers(bertmcn PRIVATE native/runtime/torch.h)

# One file for each instruction set, and only these use wide instructions. native/kernels/dispatch.cpp picks one for
# the CPU at run time.
function(add_kernels name)
  target_sources(bertmcn PRIVATE native/kernels/${name}.cpp)
  set(flags ${ARGN} -ffp-contract=fast -fno-math-errno)
  set_source_files_properties(native/kernels/${name}.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "${flags}")
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_kernels(neon)
  add_kernels(neon_dot -march=armv8.2-a+dotprod)
else()
  set(AVX2_FLAGS -mavx2 -mfma -mf16c)
  set(AVX512_FLAGS ${AVX2_FLAGS} -mavx512f -mavx512bw -mavx512vl)
  add_kernels(avx2 ${AVX2_FLAGS})
  add_kernels(avx512 ${AVX512_FLAGS})
  add_kernels(avx512_vnni ${AVX512_FLAGS} -mavx512vnni)
endif()

# Not find_package(Torch), which demands a CUDA toolkit. CUDA registers itself when its library is opened.
target_link_directories(bertmcn PRIVATE "${LIBTORCH_ROOT}/lib")
target_link_libraries(bertmcn PRIVATE torch_cpu c10 ${CMAKE_JS_LIB})
# nodelete: the compute thread outlives any worker thread that loaded the addon.
target_link_options(bertmcn PRIVATE -fopenmp "LINKER:-z,nodelete")

# scripts/sanitize.ts builds with this. The assertions check the indices of spans and vectors.
option(BERTMCN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(BERTMCN_SANITIZE)
  set(SANITIZERS -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_compile_options(bertmcn PRIVATE ${SANITIZERS} -O1 -g1 -fno-omit-frame-pointer)
  target_compile_definitions(bertmcn PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(bertmcn PRIVATE ${SANITIZERS})
else()
  target_link_options(bertmcn PRIVATE -s)
endif()
