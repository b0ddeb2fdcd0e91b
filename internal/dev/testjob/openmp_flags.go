package testjob

import "testing"

// Flags make the build's compiler use its runtime, for a program that is not in testdata.
func (o OpenMP) Flags(t testing.TB) []string {
	t.Helper()
	o.need(t)
	if o.Library == "" {
		return append([]string{"-fopenmp"}, o.Links...)
	}
	dir := o.libraryFolder(t)
	return []string{"-fopenmp", "-L" + dir, "-Wl,-rpath," + dir}
}
