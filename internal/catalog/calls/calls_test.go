package calls

import (
	"slices"
	"strings"
	"testing"
)

func TestALargeCountCallHasTheFactsOfItsPlainCall(t *testing.T) {
	for _, row := range table {
		want := row
		want.LargeCount = true
		if got := Lookup(row.Name + "_c"); got != want {
			t.Errorf("%s_c gave %+v", row.Name, got)
		}
	}
}

func TestNoCallHasTwoRows(t *testing.T) {
	if len(byName) != len(table) {
		t.Errorf("%d rows have %d names", len(table), len(byName))
	}
}

func TestACallWithoutARowClaimsNothing(t *testing.T) {
	for _, name := range []string{"MPI_Ialltoall", "MPI_Info_create", ""} {
		if got := Lookup(name); got != (Call{Name: name}) {
			t.Errorf("%q gave %+v", name, got)
		}
	}
}

func TestOnlyCallsThatNeedEveryMemberSynchronize(t *testing.T) {
	for _, name := range []string{"MPI_Barrier", "MPI_Allreduce", "MPI_Allreduce_c", "MPI_Comm_split"} {
		if !Lookup(name).Synchronizes() {
			t.Errorf("%s does not synchronize", name)
		}
	}
	// A root, a low rank or a member with a count of 0 may leave these early.
	for _, name := range []string{"MPI_Bcast", "MPI_Reduce", "MPI_Scan", "MPI_Alltoallv", "MPI_Ibarrier"} {
		if Lookup(name).Synchronizes() {
			t.Errorf("%s synchronizes", name)
		}
	}
}

func TestAFileHidesItsCommunicatorOnceItIsOpen(t *testing.T) {
	if Lookup("MPI_File_open").HiddenCommunicator || !Lookup("MPI_File_write_all").HiddenCommunicator {
		t.Error("only calls on an open file have a hidden communicator")
	}
}

// parameters has the C parameters of the MPI standard. The words comm, win, root, buf, source, tag, requests, incount
// and locktype mark those whose positions the table has. Any other parameter needs another word, such as sendtag.
var parameters = map[string]string{
	"Send Ssend Rsend":         "buf count type dest sendtag comm",
	"Recv":                     "buf count type from recvtag comm status",
	"Mrecv":                    "buf count type message status",
	"Sendrecv":                 "sbuf scount stype dest sendtag rbuf rcount rtype from recvtag comm status",
	"Sendrecv_replace":         "both count type dest sendtag from recvtag comm status",
	"Probe Mprobe":             "source tag comm",
	"Iprobe Improbe":           "source tag comm",
	"Test Parrived":            "requests",
	"Request_get_status":       "requests flag status",
	"Testall Testany Testsome": "incount requests",
	"Win_test":                 "win flag",
	"Wait":                     "requests status",
	"Waitall Waitany":          "incount requests",
	"Waitsome":                 "incount requests outcount indices statuses",
	"Bcast":                    "data count type root comm",
	"Reduce":                   "sbuf rbuf count type op root comm",
	"Gather Scatter":           "sbuf scount stype rbuf rcount rtype root comm",
	"Gatherv":                  "sbuf scount stype rbuf rcounts displs rtype root comm",
	"Scatterv":                 "sbuf scounts displs stype rbuf rcount rtype root comm",
	"Allreduce Scan Exscan":    "sbuf rbuf count type op comm",
	"Reduce_scatter":           "sbuf rbuf rcounts type op comm",
	"Reduce_scatter_block":     "sbuf rbuf rcount type op comm",
	"Allgather Alltoall":       "sbuf scount stype rbuf rcount rtype comm",
	"Allgatherv":               "sbuf scount stype rbuf rcounts displs rtype comm",
	"Alltoallv Alltoallw":      "sbuf scounts sdispls stype rbuf rcounts rdispls rtype comm",
	"Win_create":               "base size unit info comm newwin",
	"Win_allocate":             "size unit info comm base newwin",
	"Win_allocate_shared":      "size unit info comm base newwin",
	"Win_create_dynamic":       "info comm newwin",
	"Win_fence Win_lock_all":   "assert win",
	"Win_lock":                 "locktype root assert win",
	"Win_unlock Win_flush":     "root win",
	"Win_flush_local":          "root win",
	"Win_flush_local_all":      "win",
	"Neighbor_allgather":       "sbuf scount stype rbuf rcount rtype comm",
	"Neighbor_allgatherv":      "sbuf scount stype rbuf rcounts displs rtype comm",
	"Neighbor_alltoall":        "sbuf scount stype rbuf rcount rtype comm",
	"Neighbor_alltoallv":       "sbuf scounts sdispls stype rbuf rcounts rdispls rtype comm",
	"Neighbor_alltoallw":       "sbuf scounts sdispls stypes rbuf rcounts rdispls rtypes comm",
	"Intercomm_create":         "local leader bridge remoteleader leadertag newcomm",
	"Win_start":                "group assert win",
}

func TestPositionsAreThoseOfTheStandard(t *testing.T) {
	for stems, list := range parameters {
		for stem := range strings.FieldsSeq(stems) {
			call := Lookup("MPI_" + stem)
			handle := "comm"
			if call.Handle.Kind == Window {
				handle = "win"
			}
			positions := map[string]Position{
				handle: call.Handle.At, "root": call.Root, "buf": call.Buffer, "source": call.Source, "tag": call.Tag,
				"requests": call.Requests, "incount": call.RequestCount, "locktype": call.LockType, "group": call.Group,
				"bridge": call.Bridge, "remoteleader": call.RemoteLeader,
			}
			for role, position := range positions {
				if want := slices.Index(strings.Fields(list), role); position.Index() != want {
					t.Errorf("%s has %s at %d, want %d", call.Name, role, position.Index(), want)
				}
			}
		}
	}
}

func TestEveryBindingGivesTheCSpelling(t *testing.T) {
	spellings := map[string][]string{
		"MPI_Comm_split": {
			"MPI_Comm_split", "PMPI_Comm_split", "mpi_comm_split_", "pmpi_comm_split__", "PMPI_COMM_SPLIT",
			"mpi_comm_split_f08_", "ompi_comm_split_f", "mpi_comm_split_f08ts_", "PMPI_Comm_split.cold",
		},
		"MPI_Send":     {"pmpir_send_f08ts_large_", "internal_Send"},
		"MPI_Send_c":   {"PMPI_Send_c", "internal_Send_c"},
		"MPI_Ibarrier": {"PMPI_Ibarrier", "mpi_ibarrier_"},
		"MPI_Finalize": {"ompi_mpi_finalize"},
	}
	for want, symbols := range spellings {
		for _, symbol := range symbols {
			if got, _ := FromSymbol(symbol); got != want {
				t.Errorf("%s gave %q, want %s", symbol, got, want)
			}
		}
	}
}

func TestOtherSymbolsAreNoCalls(t *testing.T) {
	for _, symbol := range []string{"ompi_comm_split", "main", "mpi_", "mca_pml_ob1_recv", "MPIR_Wait", ""} {
		if got, ok := FromSymbol(symbol); ok {
			t.Errorf("%s gave %q", symbol, got)
		}
	}
}

func TestCAndFortranPassArgumentsDifferently(t *testing.T) {
	cases := []struct {
		symbol     string
		c, fortran bool
	}{
		{symbol: "MPI_Bcast", c: true},
		{symbol: "PMPI_Bcast", c: true},
		{symbol: "internal_Bcast", c: true},
		{symbol: "mpi_bcast_", fortran: true},
		{symbol: "mpi_reduce_"},
		{symbol: "MPIR_Bcast"},
	}
	for _, test := range cases {
		c := IsCFunction(test.symbol, "MPI_Bcast")
		fortran := IsFortranProcedure(test.symbol, "MPI_Bcast")
		if c != test.c || fortran != test.fortran {
			t.Errorf("%s: C %v, Fortran %v", test.symbol, c, fortran)
		}
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		Lookup("MPI_Allreduce_c")
		Lookup("MPI_File_write_all")
		FromSymbol("pmpi_allreduce_f08_")
		FromSymbol("PMPI_Allreduce_c")
		FromSymbol("opal_progress")
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
