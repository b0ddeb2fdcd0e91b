// Package dataflow recovers the arguments of running calls from machine code.
package dataflow

import "github.com/rankscope/rankscope/internal/proc/stack"

// The widths of arguments.
const (
	Int     = 4
	Pointer = 8
)

// Analysis recovers the integer arguments of running calls from the machine code
// of one process. An argument is lost if nothing needs it any more.
type Analysis = stack.Flows

// Call is a call that a function makes.
type Call = stack.Call
