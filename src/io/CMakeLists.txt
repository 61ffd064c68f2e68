pkg_check_modules(io_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  libjpeg libpng libtiff-4 libwebp libwebpdemux libexif libdeflate libzip expat)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

efv_module(io LINKS efv_base PkgConfig::io_libraries ${CSV_LIBRARY})
target_include_directories(efv_io SYSTEM PRIVATE ${CSV_INCLUDE_DIR} ${STB_INCLUDE_DIR})
