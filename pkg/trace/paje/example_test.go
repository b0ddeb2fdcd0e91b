package paje_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

func ExampleNewReader() {
	const file = `%EventDef PajeDefineContainerType 7
% Name string
% Type string
%EndEventDef
7 "compute node" 0
`
	report := func(p trace.Problem) { log.Print(p) }
	reader := paje.NewReader(strings.NewReader(file), report)
	var event trace.Event
	if err := reader.Read(&event); err != nil {
		log.Fatal(err)
	}
	fmt.Println(event.Type.Name)
	// Output: compute node
}
