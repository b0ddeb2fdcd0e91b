package procfs

import (
	"os"
	"strconv"
)

// The kernel makes the text of these links from its own memory. Following one would touch the file.

// DescriptorTarget is the [Descriptor.Target] of one descriptor.
func DescriptorTarget(pid, descriptor int) (string, error) {
	return linkText(pid, "fd/"+strconv.Itoa(descriptor))
}

// WorkingFolder is where a process's relative paths start.
func WorkingFolder(pid int) (string, error) { return linkText(pid, "cwd") }

// RootFolder is where a process's absolute paths start. It is "/" but after a chroot.
func RootFolder(pid int) (string, error) { return linkText(pid, "root") }

func linkText(pid int, name string) (string, error) {
	link := Path(pid, name)
	return withLimit(link, func() (string, error) { return os.Readlink(link) })
}
