package mpicall

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
)

// spell turns the linker's name for any binding of an MPI function into its C
// spelling. It does not check that such a function exists.
func spell(symbol string) (string, bool) {
	if len(symbol) < 5 || !strings.ContainsRune("pPmMoi", rune(symbol[0])) {
		return "", false
	}
	name, _, _ := strings.Cut(strings.ToLower(symbol), ".")
	name = strings.TrimRight(name, "_")
	if name == "ompi_mpi_finalize" || name == "ompi_mpi_abort" {
		// These C entry points end in a tail call.
		name = name[len("ompi_"):]
	}
	var stem string
	for _, affixes := range [][2]string{{"pmpi_", ""}, {"mpi_", ""}, {"pmpir_", ""}, {"ompi_", "_f"}, {"internal_", ""}} {
		if rest, ok := strings.CutPrefix(name, affixes[0]); ok && strings.HasSuffix(rest, affixes[1]) {
			stem = strings.TrimSuffix(rest, affixes[1])
			break
		}
	}
	for _, suffix := range []string{"_large", "_f08ts", "_f08", "_fts", "_f", "_cptr"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	if stem == "" {
		return "", false
	}
	return "MPI_" + strings.ToUpper(stem[:1]) + stem[1:], true
}

// name gives the MPI function that a symbol stands for. Fortran programs often
// call their own routines mpi_something, so the library must have the function.
func name(img *image.Image, symbol string) (string, bool) {
	spelled, ok := spell(symbol)
	if ok && !strings.HasPrefix(symbol, "PMPI_") {
		_, ok = img.Lookup("P" + spelled)
	}
	return spelled, ok
}

// isQuery recognises the calls that busy loops make, and that drive no communication. Such a loop is outside MPI, as far as other ranks can tell.
func isQuery(call string) bool {
	return call == "MPI_Wtime" || call == "MPI_Wtick" || call == "MPI_Comm_rank" || call == "MPI_Comm_size"
}

// Polls reports whether a call tests for something and returns at once.
func Polls(call string) bool {
	switch call {
	case "MPI_Iprobe", "MPI_Improbe", "MPI_Win_test", "MPI_Parrived":
		return true
	}
	return strings.HasPrefix(call, "MPI_Test") || strings.HasPrefix(call, "MPI_Request_get_status")
}
