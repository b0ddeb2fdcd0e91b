package elffile

import (
	"debug/dwarf"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// TailCalls gives an address inside each jump that DWARF's call sites mark as a tail call, within the code of one
// function from start to end. isComplete says that the compiler claims to have described them all. Even so, clang
// leaves out the calls of an OpenMP runtime.
func (f *File) TailCalls(start, end uint64) (jumps []uint64, isComplete bool) {
	f.withUnitAt(start, func(_ *debugInfo, u *unit) {
		jumps, isComplete = u.tailCallsIn(addressRange{low: start, high: end})
	})
	return jumps, isComplete
}

func (u *unit) tailCallsIn(code addressRange) (jumps []uint64, isComplete bool) {
	jumps = slices.DeleteFunc(slices.Clone(u.tailCalls), func(jump uint64) bool { return !code.contains(jump) })
	return jumps, slices.ContainsFunc(u.functions, func(function functionRange) bool {
		return function.contains(code.low) && hasAnyFlag(function.entry,
			dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls,
			debuginfo.AttrGNUAllCallSites, debuginfo.AttrGNUAllTailCallSites)
	})
}

// noteTailCall takes any entry. clang gives the address of a jump, and gcc the one after it.
func (u *unit) noteTailCall(entry *dwarf.Entry) {
	isCallSite := entry.Tag == dwarf.TagCallSite || entry.Tag == debuginfo.TagGNUCallSite
	if !isCallSite || !hasAnyFlag(entry, dwarf.AttrCallTailCall, debuginfo.AttrGNUTailCall) {
		return
	}
	if jump, found := entry.Val(dwarf.AttrCallPC).(uint64); found {
		u.tailCalls = append(u.tailCalls, jump)
		return
	}
	for _, attribute := range []dwarf.Attr{dwarf.AttrCallReturnPC, dwarf.AttrLowpc} {
		if after, found := entry.Val(attribute).(uint64); found {
			u.tailCalls = append(u.tailCalls, after-1)
		}
	}
}

func hasAnyFlag(entry *dwarf.Entry, flags ...dwarf.Attr) bool {
	return slices.ContainsFunc(flags, func(flag dwarf.Attr) bool {
		isSet, _ := entry.Val(flag).(bool)
		return isSet
	})
}
