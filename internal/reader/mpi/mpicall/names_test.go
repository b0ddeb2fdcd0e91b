package mpicall

import "testing"

func TestEveryBindingGivesTheCSpelling(t *testing.T) {
	for _, symbol := range []string{
		"MPI_Comm_split", "PMPI_Comm_split", "mpi_comm_split_", "pmpi_comm_split__", "PMPI_COMM_SPLIT", "mpi_comm_split_f08_",
		"ompi_comm_split_f", "mpi_comm_split_f08ts_", "PMPI_Comm_split.cold",
	} {
		if got, _ := spell(symbol); got != "MPI_Comm_split" {
			t.Errorf("%s gave %q", symbol, got)
		}
	}
	for _, symbol := range []string{"ompi_comm_split", "main", "mpi_", "mca_pml_ob1_recv"} {
		if got, ok := spell(symbol); ok {
			t.Errorf("%s gave %q", symbol, got)
		}
	}
}
