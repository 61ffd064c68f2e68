target_link_libraries(test_vlfeat PRIVATE vl)
