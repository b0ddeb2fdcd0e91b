package inspect

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// warnOfTarget says what a debugger has left out. A lack of threads is the error of the stacks.
func (s *sample) warnOfTarget() {
	_, listsModules := s.image.Target.(target.Modules)
	if !listsModules && len(s.image.Modules()) == 0 {
		s.warn(s.image.WhyNoModules().Error())
	}
	if i := slices.IndexFunc(s.stacks, lacksRegisters); i >= 0 {
		s.warn(fmt.Sprintf("some registers of thread %d are not known, so a wait may be missed", s.stacks[i].Thread.ID))
	}
}

func lacksRegisters(trace stack.Trace) bool {
	return trace.Thread.Registers != nil && trace.Thread.Registers.Unknown != 0
}
