cmake_minimum_required(VERSION 3.22)
project(classify LANGUAGES C)

find_package(efv REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE efv::efv)

add_executable(classify_static classify.c)
target_link_libraries(classify_static PRIVATE efv::static)
