package testjob

import "testing"

// Flags make the build's compiler use its runtime, for a program that is not in testdata.
func (o OpenMP) Flags(t testing.TB) []string {
	t.Helper()
	Need(t, o.Compiler)
	if o.Compiler == clang && !clangHasOpenMP() {
		Skip(t, o.Compiler+" has no OpenMP runtime")
	}
	if o.Library == "" {
		return []string{"-fopenmp"}
	}
	dir := o.libraryFolder(t)
	return []string{"-fopenmp", "-L" + dir, "-Wl,-rpath," + dir}
}
