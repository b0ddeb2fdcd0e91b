package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// threadLevelVariable gives the address of MPIR_ThreadInfo, which starts with the level, or 0.
func (r *library) threadLevelVariable() target.Address {
	if learned := r.learnedVariable(r.layout.Fields.ThreadLevel); learned != 0 {
		return learned
	}
	if r.threadInfo == 0 {
		r.threadInfo = r.findThreadInfo()
	}
	return r.threadInfo
}

// findThreadInfo needs neither a table nor a symbol. It takes the only variable of that shape which
// MPI_Query_thread uses, itself or in a function that it calls.
func (r *library) findThreadInfo() target.Address {
	if r.module == nil {
		return 0
	}
	query, _ := r.module.Lookup("PMPI_Query_thread")
	const helperDepth = 1
	used := r.variablesUsedBy(query.Code(), helperDepth)
	slices.Sort(used)
	fitting := slices.DeleteFunc(slices.Compact(used), func(address target.Address) bool {
		return !r.isThreadInfo(address)
	})
	if len(fitting) != 1 {
		return 0
	}
	return fitting[0]
}

func (r *library) variablesUsedBy(code arch.Code, depth int) []target.Address {
	const helperSize = 64
	var used []target.Address
	for reference := range r.Analyser().References(code) {
		switch {
		case reference.Kind != arch.BranchedTo:
			// Where the variable is exported, the code names a slot that points at it.
			used = append(used, reference.Address, r.At(reference.Address).Element(0).Address())
		case depth > 0 && !code.Contains(reference.Address):
			used = append(used, r.variablesUsedBy(arch.Code{Start: reference.Address, Size: helperSize}, depth-1)...)
		}
	}
	return used
}

// isThreadInfo tests for a level, the thread that started MPI, and a flag that says whether the level is the highest.
func (r *library) isThreadInfo(address target.Address) bool {
	const threadOffset, flagOffset = word, 2 * word
	info := r.At(address)
	level := r.release.abi.threadLevel(info.Int32Element(0))
	// A pthread_t is the address of the thread's control block, which has the kernel's id of the thread.
	const largestID = 1 << 22
	thread := pointerAt(info, threadOffset)
	id := int32At(thread, r.ABI().PthreadIDOffset())
	isThread := id > 0 && id <= largestID && r.ModuleAt(thread.Address()) != r.module
	flag := int32At(info, flagOffset)
	flagFits := flag == 0 && level != mpi.ThreadMultiple || flag == 1 && level == mpi.ThreadMultiple
	return level != "" && isThread && flagFits && info.Err() == nil
}
