package live

import (
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// BlockedSignals gives a thread's signal mask, in which bit 0 stands for signal 1.
func (p *Process) BlockedSignals(thread int) uint64 {
	status, _ := procfs.ReadStatus(thread)
	return status.Blocked
}

// MappingAt gives the file that is mapped at an address, which is empty for anonymous memory.
func (p *Process) MappingAt(address target.Address) (file string, mapped bool) {
	return procfs.MappingAt(p.livingThread, address)
}
