package slab

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages changes nothing where the kernel always or never uses them.
func adviseHugePages(memory []byte) {
	toBoundary := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(os.Getpagesize()))
	_ = unix.Madvise(memory[toBoundary:], unix.MADV_HUGEPAGE)
}
