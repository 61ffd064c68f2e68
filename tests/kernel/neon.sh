#!/bin/sh
# Cross-builds the kernel's tests for 64-bit Arm and runs them under emulation.
# Usage: tests/kernel/neon.sh [BUILD_FOLDER]
# Needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:-$root/build/neon}"
build=$(cd "${1:-$root/build/neon}" && pwd)
sysroot=$build/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

# cmocka for Arm is unpacked into the build folder. Installing it would take root, and would tie the
# version of the machine's own C library to Arm's.
if [ ! -e "$libraries/libcmocka.so" ]; then
    mkdir -p "$build/apt/lists/partial"
    (
        cd "$build/apt"
        set -- -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
            -o Dir::State::Lists="$PWD/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD"
        apt-get "$@" update
        apt-get "$@" download libcmocka0 libcmocka-dev
        for package in ./*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
    )
    rm -r "$build/apt"
fi

PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libraries/pkgconfig \
    cmake -S "$root" -B "$build" -DEFV_MODULES="base;kernel" -DEFV_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;/usr/aarch64-linux-gnu"
cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --tests-regex '^kernel/' --no-tests=error --output-on-failure
