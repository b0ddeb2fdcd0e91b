package testjob

import (
	"path/filepath"
	"testing"
)

// Intel is conda-forge's Intel MPI, a closed library.
func Intel() MPI {
	return MPI{Name: "intel-mpi", Prefix: Installed("intel-mpi"), MPICH: true, Intel: true}
}

// intelFlags build a C program for Intel MPI, whose package has no headers. It shares its ABI with MPICH.
func (m MPI) intelFlags(t testing.TB) []string {
	m.Tool(t, "mpiexec")
	headers := filepath.Join(Installed("mpich-4.0.3"), "include")
	return []string{"-I" + headers, filepath.Join(m.Prefix, "lib", "libmpi.so.12")}
}

func (m MPI) intelEnvironment() []string {
	if !m.Intel {
		return nil
	}
	libraries := filepath.Join(m.Prefix, "lib")
	return []string{
		"I_MPI_ROOT=" + m.Prefix,
		"I_MPI_FABRICS=ofi",
		"I_MPI_HYDRA_IFACE=lo",
		"I_MPI_PIN=0",
		"FI_PROVIDER_PATH=" + libraries,
		"FI_TCP_MAX_SAVED_SIZE=16384",
		"LD_LIBRARY_PATH=" + libraries,
	}
}
