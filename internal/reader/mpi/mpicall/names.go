package mpicall

import (
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// name gives the MPI function that a symbol stands for. Fortran programs often
// call their own routines mpi_something, so the library must have the function.
func name(img *image.Image, symbol string) (string, bool) {
	spelled, ok := calls.FromSymbol(symbol)
	if ok && !strings.HasPrefix(symbol, "PMPI_") {
		_, ok = img.Lookup("P" + spelled)
	}
	return spelled, ok
}
