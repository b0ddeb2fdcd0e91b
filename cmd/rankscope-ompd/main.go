// Command rankscope-ompd is built as librankscope_ompd.so, which debuggers load
// through OpenMP's OMPD interface. `make ompd` builds it.
//
// rankscope_ompd.h declares the interface. The files exports_*.go have its entry
// points, which only check and convert their arguments. Package libompd does the work.
package main

// Package guest keeps Go's threads from taking the debugger's signals.
import _ "github.com/rankscope/rankscope/internal/host/guest"

// main is never called, but a shared library must be built from a command.
func main() {}
