#!/bin/sh
# Runs a program on a copy of the C library for which no debug file can be found.
set -e
folder=$(mktemp -d "$PWD/libc.XXXXXX")
libc=$(grep -o -m 1 '/.*/libc\.so\.6' /proc/$$/maps)
objcopy -R .note.gnu.build-id -R .gnu_debuglink "$libc" "$folder/libc.so.6" 2>/dev/null
LD_LIBRARY_PATH=$folder exec "$@"
