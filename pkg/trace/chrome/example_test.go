package chrome_test

import (
	"log"
	"os"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/chrome"
)

func ExampleNewWriter() {
	root := trace.NewRoot()
	load := &trace.Type{Kind: trace.DefineVariableType, Name: "load", Parent: root.Type}
	events := []trace.Event{
		{Kind: trace.DefineVariableType, Type: load},
		{Kind: trace.SetVariable, Time: 0.5, Type: load, Container: root, Number: 3},
	}
	writer := chrome.NewWriter(os.Stdout, func(p trace.Problem) { log.Print(p) })
	for _, event := range events {
		if err := writer.Write(&event); err != nil {
			log.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"displayTimeUnit":"ns","traceEvents":[
	// {"ph":"M","pid":1,"tid":0,"ts":0,"cat":"__metadata","name":"process_name","args":{"name":"whole trace"}},
	// {"ph":"C","pid":1,"tid":0,"ts":500000,"cat":"load","name":"load","args":{"value":3}}
	// ]}
}
