# Compiler settings, and efv_module(), which builds one folder of src/.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Only the kernels gain from -O3.
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

find_package(PkgConfig REQUIRED)

add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes;-fno-math-errno>"
  "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${EFV_WERROR}>>:-Werror>")
if(EFV_SANITIZE)
  add_compile_options(-fsanitize=${EFV_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${EFV_SANITIZE})
  # Checking each pointer of an unrolled kernel makes it ten times as slow to compile. The address
  # sanitizer still sees its every access.
  set(kernel_checks -fno-sanitize=null,alignment,pointer-overflow,object-size)
else()
  set(kernel_optimization -O3)
endif()

if(EFV_FUZZ) # The fuzzers are after the parsers, and the kernels would take most of the build.
  set(kernel_optimization -O0)
endif()

set(EFV_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND EFV_ISAS avx2 avx512)
endif()
set(EFV_FLAGS_avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2)
set(EFV_FLAGS_avx512 ${EFV_FLAGS_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
    -mprefer-vector-width=512)

# efv_module(NAME [LINKS ...]) makes the static library efv_NAME from the C files in and below the
# folder. Those named *_simd.c are built once for each instruction set.
function(efv_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" LINKS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  set(simd_sources ${sources})
  list(FILTER sources EXCLUDE REGEX "_simd\\.c$")
  list(FILTER simd_sources INCLUDE REGEX "_simd\\.c$")

  add_library(efv_${name} STATIC ${sources})
  target_link_libraries(efv_${name} PUBLIC ${module_LINKS})
  set(objects $<TARGET_OBJECTS:efv_${name}>)
  if(simd_sources)
    foreach(isa IN LISTS EFV_ISAS)
      set(target efv_${name}_${isa})
      add_library(${target} OBJECT ${simd_sources})
      target_compile_definitions(${target} PRIVATE EFV_ISA_SUFFIX=${isa})
      target_compile_options(${target} PRIVATE ${EFV_FLAGS_${isa}} -ffp-contract=fast
                             ${kernel_optimization})
      if(name MATCHES "kernel|extractor") # whose loops are unrolled furthest
        target_compile_options(${target} PRIVATE ${kernel_checks})
      endif()
      target_sources(efv_${name} PRIVATE $<TARGET_OBJECTS:${target}>)
      list(APPEND objects $<TARGET_OBJECTS:${target}>)
    endforeach()
  endif()
  # What the installed libraries are made of.
  set_property(GLOBAL APPEND PROPERTY EFV_OBJECTS ${objects})
  list(FILTER module_LINKS EXCLUDE REGEX "^efv_")
  set_property(GLOBAL APPEND PROPERTY EFV_SYSTEM_LIBRARIES ${module_LINKS})
endfunction()
