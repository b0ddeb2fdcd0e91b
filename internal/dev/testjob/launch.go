package testjob

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
)

// Launch describes an MPI job.
type Launch struct {
	Ranks int
	// Command is the program and its arguments.
	Command []string
	// Env holds more variables, such as OMPI_MCA_pml=ucx.
	Env []string
	// TwoNodes spreads the ranks over two simulated nodes that talk by TCP, in a
	// network namespace of their own.
	TwoNodes bool
}

// Run compiles a program of testdata, starts it, and waits for each rank's "ready".
func (m MPI) Run(t testing.TB, source string, ranks int, args ...string) *Job {
	t.Helper()
	return m.Start(t, Launch{Ranks: ranks, Command: append([]string{m.Compile(t, source)}, args...)})
}

// Start starts a job and waits for each rank's "ready".
func (m MPI) Start(t testing.TB, launch Launch) *Job {
	t.Helper()
	command, env := m.Command(t, launch)
	job := Start(t, env, command...)
	job.AwaitReady(launch.Ranks)
	return job
}

// Command returns the command line and the variables that launch a job.
func (m MPI) Command(t testing.TB, launch Launch) (command, env []string) {
	if m.NoLayout {
		t.Setenv("RANKSCOPE_NO_BUILT_IN_LAYOUTS", "1")
	}
	t.Helper()
	ranks := strconv.Itoa(launch.Ranks)
	if m.MPICH {
		command = []string{m.Tool(t, "mpiexec"), "-n", ranks}
		env = slices.Concat(Loopback(), m.libfabricEnvironment(), m.intelEnvironment(), launch.Env)
		return append(command, launch.Command...), env
	}
	command = []string{m.Tool(t, "mpirun"), "-n", ranks, "--oversubscribe", "--bind-to", "none"}
	env = append(m.openMPIEnvironment(t), m.libfabricEnvironment()...)
	if launch.TwoNodes {
		command = onTwoNodes(t, command, launch.Ranks)
		env = append(env, "OMPI_MCA_btl=self,tcp")
	}
	return append(command, launch.Command...), append(env, launch.Env...)
}

// openMPIDefaults let Open MPI run as root, on few processors, with queues that ob1 keeps.
func openMPIDefaults() []string {
	return []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1",
		"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_mpi_yield_when_idle=1",
		"OMPI_MCA_pml=ob1",
		"OMPI_MCA_osc=^ucx",
	}
}

func (m MPI) openMPIEnvironment(t testing.TB) []string {
	// Sockets live below TMPDIR, and their paths must be short.
	scratch, err := os.MkdirTemp("", "rs")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	env := append(openMPIDefaults(),
		"TMPDIR="+scratch,
		"UCX_TLS=self,sm",
		"OMPI_MCA_btl=self,vader",
		"OMPI_MCA_btl_vader_backing_directory="+scratch,
		"OMPI_MCA_btl_sm_backing_directory="+scratch,
	)
	if m.UCX {
		env = append(env, "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any")
	}
	return env
}

func onTwoNodes(t testing.TB, mpirun []string, ranks int) []string {
	Need(t, "unshare", "ip")
	if exec.Command("unshare", "-rn", "true").Run() != nil {
		Skip(t, "this system does not allow user namespaces")
	}
	half := strconv.Itoa((ranks + 1) / 2)
	return slices.Concat(
		[]string{Source("mpi/private-network")},
		mpirun,
		[]string{"--host", "nodea:" + half + ",nodeb:" + half, "--mca", "plm_rsh_agent", Source("mpi/local-ssh")},
	)
}

// Loopback are the variables that keep UCX and libfabric on this node.
func Loopback() []string { return []string{"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"} }

// OverOFI are the variables that put Open MPI on libfabric, behind a hook that keeps its queues from being read.
func OverOFI() []string {
	return append(Loopback(),
		"FI_HOOK=noop",
		"OMPI_MCA_pml=cm",
		"OMPI_MCA_mtl=ofi",
		"OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm",
		"OMPI_MCA_opal_common_ofi_provider_include=tcp;ofi_rxm",
	)
}
