package runtimes

import "testing"

func TestALibraryOfMPIIsKnownByItsName(t *testing.T) {
	for name, want := range map[string]bool{
		"libmpi.so.40.30.4":              true,
		"libmpich.so.12":                 true,
		"libmpi-3f2a9c1e.so.12":          true,
		"libmpi_cray.so.12":              true,
		"libmpi_gnu_123.so.12":           true,
		"libmpich_intel.so.3":            true,
		"libmpi_nvidia.so.12":            true,
		"libmpi_ibm.so.3":                true,
		"libmpi_gtl_cuda.so.0":           false,
		"libmpi_helpers.so":              false,
		"libmpi_mpifh.so.40":             false,
		"libmpi_ibm_mpifh.so.3":          false,
		"libmpir.so.23":                  false,
		"libmpi_gnu_123.so.12 (deleted)": true,
	} {
		if got := IsNamedLikeMPI(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
