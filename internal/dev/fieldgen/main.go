// Command fieldgen turns a reader's fields.def into typed Go accessors and, if
// the list names headers, a C probe. It runs in the reader's folder, through go
// generate. docs/internals/layouts.md describes the list.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := generate(os.Getenv("GOPACKAGE")); err != nil {
		fmt.Fprintln(os.Stderr, "fieldgen:", err)
		os.Exit(1)
	}
}

func generate(packageName string) error {
	text, err := os.ReadFile("fields.def")
	if err != nil {
		return err
	}
	list, err := parse(string(text))
	if err != nil {
		return err
	}
	source, err := list.goSource(packageName)
	if err != nil {
		return err
	}
	if len(list.headers) > 0 {
		if err := os.WriteFile("probe_gen.c.txt", list.probeSource(), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile("fields_gen.go", source, 0o644)
}
