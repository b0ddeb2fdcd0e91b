// Command rankscope-msgq is built as librankscope_msgq.so, which debuggers load
// through the MPI Forum's message-queue interface. `make msgq` builds it.
//
// The interface's entry points are in exports.go and, where they only keep the
// debugger's callbacks, in host.c. Package mqs does the work.
package main

// Package guest keeps Go's threads from taking the debugger's signals.
import _ "github.com/rankscope/rankscope/internal/host/guest"

// main is never called, but a shared library must be built from a command.
func main() {}
