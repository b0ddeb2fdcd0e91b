//go:build !linux

package procfs

// RunSameProgram knows of no process here.
func RunSameProgram(int, int) bool { return false }
