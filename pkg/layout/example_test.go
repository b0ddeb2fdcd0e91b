package layout_test

import (
	"fmt"
	"log"
	"os"

	"github.com/rankscope/rankscope/pkg/layout"
)

func ExampleRead() {
	file, err := os.Open("../../internal/reader/mpi/mpich/tables/debian-mpich.json")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	// These are what inspect.Options.Layouts takes.
	tables, err := layout.Read(file)
	if err != nil {
		log.Fatal(err)
	}
	kind := layout.Bind[int32](tables[0], "MPIR_Request.kind")
	fmt.Println(tables[0].Runtime, kind.Name, kind.Offset, kind.Source)
	// Output: mpich MPIR_Request.kind 8 learned
}
