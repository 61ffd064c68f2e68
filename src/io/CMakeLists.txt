pkg_check_modules(io_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  libjpeg libpng libtiff-4 libwebp libwebpdemux libexif libdeflate libzip expat jansson
                  libutf8proc)

find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

efv_module(io LINKS efv_base PkgConfig::io_libraries csv)
target_include_directories(efv_io SYSTEM PRIVATE ${STB_INCLUDE_DIR})
