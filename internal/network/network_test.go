package network

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type variables map[string]string

func (v variables) Environment(...string) map[string]string { return v }

func TestTheSettingsOfACoreTellWhetherItUsedTheNetwork(t *testing.T) {
	for _, c := range []struct {
		transport string
		settings  variables
		want      bool
	}{
		{"ch4:ucx", variables{"MPI_LOCALNRANKS": "4"}, false},
		{"ch4:ucx", variables{"MPI_LOCALNRANKS": "2"}, true},
		{"ch4:ucx", variables{"MPI_LOCALNRANKS": "4", "SLURM_STEP_NUM_NODES": "2"}, false},
		{"ch4:ucx", variables{"SLURM_STEP_NUM_NODES": "2"}, true},
		{"ch4:ucx", variables{"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "self,sm"}, false},
		{"ucx", variables{"UCX_TLS": "rc,self"}, true},
		{"ucx", variables{"UCX_TLS": "^sm"}, true},
		{"ucx", variables{"UCX_TLS": "^tcp"}, false},
		{"ob1", variables{"OMPI_MCA_btl": "self,tcp"}, true},
		{"ob1", variables{"OMPI_MCA_btl": "^openib"}, false},
		{"ch3", variables{"MPICH_NO_LOCAL": "yes"}, true},
		{"ch3", variables{"MPIR_CVAR_NOLOCAL": "0", "UCX_TLS": "tcp"}, false},
		{"ch4:ofi", variables{"MPIR_CVAR_NUM_CLIQUES": "2"}, true},
		{"cm", variables{}, true},
	} {
		p := &snapshot.Process{JobSize: 4, MPI: &snapshot.MPI{Info: mpi.Info{Transport: c.transport}}}
		if got := WithoutSockets(c.settings, p) != nil; got != c.want {
			t.Errorf("%s with %v: the network is used: %v, want %v", c.transport, c.settings, got, c.want)
		}
	}
}

func TestAnRDMADeviceIsKnownByItsPath(t *testing.T) {
	for path, want := range map[string]string{
		"/dev/infiniband/uverbs1": "uverbs1",
		"/dev/cxi0":               "cxi0",
		"/dev/hfi1_0":             "hfi1_0",
		"/dev/infiniband/umad0":   "",
		"/home/dev/cxi0":          "",
	} {
		if got := rdmaDevice([]procfs.Descriptor{{Target: path}}); got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}

func TestATableGivesAProcessWhatMayHoldAMessage(t *testing.T) {
	const (
		listening = "10.0.0.1:1000"
		noProcess = -1
	)
	socket := func(inode uint64, state procfs.TCPState, local, remote string, sendQueue int) procfs.Socket {
		return procfs.Socket{
			Inode:     inode,
			State:     state,
			Local:     netip.MustParseAddrPort(local),
			Remote:    netip.MustParseAddrPort(remote),
			SendQueue: sendQueue,
		}
	}
	table := newTable("net:[1]", []procfs.Socket{
		socket(1, procfs.Listen, "0.0.0.0:1000", "0.0.0.0:0", 0),
		// This one is idle, and stays within the node.
		socket(2, procfs.Established, listening, "10.0.0.1:2", 0),
		socket(3, procfs.Established, listening, "10.0.0.2:3", 0),
		socket(4, procfs.Established, listening, "10.0.0.1:4", 0),
		socket(0, procfs.FinWait1, "10.0.0.1:4", listening, 27),
		// This one has only its FIN to deliver.
		socket(0, procfs.FinWait1, "10.0.0.1:5", listening, 1),
		socket(0, procfs.SynReceived, listening, "10.0.0.2:6", 0),
		socket(7, procfs.Established, "10.0.0.1:7", "10.0.0.2:22", 99),
	})
	got := table.socketsOf(noProcess, map[uint64]int{1: 0, 2: 0, 3: 0, 4: 0})
	want := &snapshot.Sockets{
		Namespace: table.id,
		Listening: []uint16{1000},
		Connections: []snapshot.Connection{
			{LocalPort: 1000, RemotePort: 3, Leaves: true},
			{LocalPort: 1000, RemotePort: 4},
			{LocalPort: 1000, RemotePort: 6, Leaves: true, Opening: true},
		},
		Orphans: []snapshot.Connection{{LocalPort: 4, RemotePort: 1000, Unacknowledged: 26}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(snapshot.Connection{}, "ID")); diff != "" {
		t.Fatalf("sockets (-want +got):\n%s", diff)
	}
	if got.Orphans[0].ID != got.Connections[1].ID {
		t.Error("the two ends of a connection have different ids")
	}
}
