target_link_libraries(test_svm PRIVATE linear)
