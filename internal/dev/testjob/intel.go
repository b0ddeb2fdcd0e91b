package testjob

import (
	"path/filepath"
	"testing"
)

// Intel is conda-forge's Intel MPI, a closed library. It uses its own shared memory, unless it is run [MPI.Over] a
// provider.
func Intel() MPI {
	return MPI{Name: "intel-mpi", Prefix: Installed("intel-mpi"), MPICH: true, Intel: true}
}

// ByCallsAlone lists the set-ups whose queues are not read.
func ByCallsAlone() []MPI {
	return []MPI{
		Intel(),
		Intel().Over(ProviderTCP),
		MPICH("mpich-5.0").WithoutLayout(),
		MPICH("debian-mpich").WithoutLayout(),
		MPICH("mpich-3.4.3").WithoutLayout(),
		MPICH("mpich-4.3").Over(ProviderTCP).WithoutLayout(),
	}
}

// WithoutLayout returns the same build. A test that starts it has no built-in table from then on.
func (m MPI) WithoutLayout() MPI {
	m.Name += "-no-layout"
	m.NoLayout = true
	return m
}

// IntelFlags build a C program for Intel MPI, whose package has no headers. It shares its ABI with MPICH.
func (m MPI) IntelFlags(t testing.TB) []string {
	m.Tool(t, "mpiexec")
	headers := filepath.Join(Installed("mpich-4.0.3"), "include")
	return []string{"-I" + headers, filepath.Join(m.Prefix, "lib", "libmpi.so.12")}
}

func (m MPI) intelEnvironment() []string {
	if !m.Intel {
		return nil
	}
	libraries := filepath.Join(m.Prefix, "lib")
	fabrics := "shm:ofi"
	if m.Provider != "" {
		fabrics = "ofi"
	}
	return []string{
		"FI_PROVIDER=tcp",
		"FI_TCP_IFACE=lo",
		"I_MPI_ROOT=" + m.Prefix,
		"I_MPI_FABRICS=" + fabrics,
		"I_MPI_HYDRA_IFACE=lo",
		"I_MPI_PIN=0",
		"FI_PROVIDER_PATH=" + libraries,
		"FI_TCP_MAX_SAVED_SIZE=16384",
		"LD_LIBRARY_PATH=" + libraries,
	}
}
