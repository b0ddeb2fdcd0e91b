package openmp

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// ReadDoacross is for a thread in the entry point of a sink. Neither runtime records which iteration that awaits: it
// is only in the registers and on the stack of a loop that spins.
//
// Evidence: run on those, and on the runtime's present record of posted iterations, the loop goes round for ever.
func (s *Stacks) ReadDoacross(thread *ompd.Thread, segment *Segment) {
	thread.State = ompd.Ordered
	thread.Doacross = true
	top := &segment.Frames[0]
	circuit, isEndless := s.image.Analyser().Rehearse(arch.Rehearsal{
		PC:        top.PC,
		Registers: top.Registers,
		StackEnd:  segment.Frames[segment.Outer].CFA,
		RoleOf: func(code target.Address) arch.CodeRole {
			// libomp yields through the C library.
			if s.OwnsCodeAt(code) || s.isStub(code) || stack.IsSystemLibrary(s.image.ModuleAt(code)) {
				return arch.Serving
			}
			return arch.Foreign
		},
	})
	thread.Held = isEndless
	thread.Progress = circuit.Digest
}
