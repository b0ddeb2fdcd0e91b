package python

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// nameJoined makes a wait in Thread.join one for a certain thread, if that can be found.
func (in *interpreter) nameJoined(wait *Wait, ownState, lock, parkedAt target.Address) {
	var joined int
	if in.generation >= python313 {
		joined = in.threadOfHandle(parkedAt)
	} else {
		joined = in.threadOfSentinel(ownState, lock)
	}
	// The main thread counts as ended while it still runs, and its joiners then pass its lock on among themselves.
	traces, _ := in.Traces()
	if joined != 0 && joined != traces[0].Thread.ID {
		wait.Kind = Join
		wait.Thread = joined
	}
}

// threadOfHandle takes the event thread_is_exiting of a ThreadHandle in Modules/_threadmodule.c. It may give 0.
//
// Evidence: that thread sets the event as it ends. The handle has its pthread_t twice, as ident and os_handle, and then
// two ints before the word with the event.
func (in *interpreter) threadOfHandle(event target.Address) int {
	const (
		identities = 2
		distance   = identities*reader.PointerSize + 2*intSize
	)
	word := event &^ (reader.PointerSize - 1)
	handles := in.words(word.Add(-distance), identities)
	if len(handles) < identities || handles[0] != handles[1] {
		return 0
	}
	return in.threadWithHandle(handles[0])
}

// threadOfSentinel finds the thread whose end releases a lock. It may give 0.
//
// Evidence: its PyThreadState has a weak reference to the lock, as on_delete_data, and releases it as it is deleted.
func (in *interpreter) threadOfSentinel(ownState, lock target.Address) int {
	// on_delete_data follows thread_id closely. A weak reference has its object right after its head.
	const searchedWords = 8
	isReferenceToLock := func(member target.Address) bool {
		object, _ := in.Word(member.Add(objectHeadSize))
		kind := in.typeName(member)
		return lock != 0 && target.Address(object) == lock && (kind == "weakref" || kind == "weakref.ReferenceType")
	}
	traces, _ := in.Traces()
	for _, state := range in.statesBeside(ownState) {
		members := in.words(state.Add(in.fields.Thread.Handle.Offset), searchedWords)
		if !slices.ContainsFunc(members, isReferenceToLock) {
			continue
		}
		if i := slices.IndexFunc(traces, func(trace stack.Trace) bool { return in.isStateOf(state, trace) }); i >= 0 {
			return traces[i].Thread.ID
		}
	}
	return 0
}

// statesBeside lists all PyThreadStates of an interpreter, by one of them.
func (in *interpreter) statesBeside(own target.Address) []target.Address {
	const mostStates = 4096
	states := []target.Address{own}
	for _, link := range []layout.Field[layout.Pointer]{in.fields.Thread.Newer, in.fields.Thread.Older} {
		for state := in.At(own).Pointer(link); state != 0 && len(states) < mostStates; {
			states = append(states, state)
			state = in.At(state).Pointer(link)
		}
	}
	return states
}
