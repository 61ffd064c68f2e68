foreach(function malloc calloc realloc strdup posix_memalign)
  target_link_options(test_allocation_failure PRIVATE LINKER:--wrap=${function})
endforeach()
