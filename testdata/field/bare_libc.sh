#!/bin/sh
# Runs a program on a copy of the C library for which no debug file can be found.
set -e
folder=$(mktemp -d "$PWD/libc.XXXXXX")
objcopy -R .note.gnu.build-id -R .gnu_debuglink "$(gcc -print-file-name=libc.so.6)" "$folder/libc.so.6" 2>/dev/null
LD_LIBRARY_PATH=$folder exec "$@"
