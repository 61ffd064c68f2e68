# What `python -m bench` loads: the library with its inner stages exposed, and the C peers.

get_property(objects GLOBAL PROPERTY EFV_OBJECTS)
add_library(bench_probe MODULE probe.c ${objects})
target_link_libraries(bench_probe PRIVATE efv_job)
foreach(isa IN LISTS EFV_ISAS)
  add_library(bench_limits_${isa} OBJECT limits_simd.c)
  target_compile_definitions(bench_limits_${isa} PRIVATE EFV_ISA_SUFFIX=${isa})
  target_compile_options(bench_limits_${isa} PRIVATE ${EFV_FLAGS_${isa}} -ffp-contract=fast -O3)
  target_link_libraries(bench_probe PRIVATE bench_limits_${isa})
endforeach()

find_library(VLFEAT_LIBRARY vl)
find_library(LIBLINEAR_LIBRARY linear)
if(VLFEAT_LIBRARY AND LIBLINEAR_LIBRARY)
  add_library(bench_peers MODULE peers.c)
  target_link_libraries(bench_peers PRIVATE ${VLFEAT_LIBRARY} ${LIBLINEAR_LIBRARY})
endif()
