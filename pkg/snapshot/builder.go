package snapshot

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Builder assembles a snapshot, storing each stack and group once. The zero
// value is ready, and it is safe for concurrent use.
type Builder struct {
	mu     sync.Mutex
	stacks distinctList[Stack]
	groups distinctList[mpi.Group]
	passes []Pass
}

// distinctList is a list that holds one item for each key.
type distinctList[T any] struct {
	items   []T
	indexOf map[string]int
}

// add returns the index of the item that has the key.
func (l *distinctList[T]) add(key []byte, item T) int {
	if index, known := l.indexOf[string(key)]; known {
		return index
	}
	if l.indexOf == nil {
		l.indexOf = map[string]int{}
	}
	index := len(l.items)
	l.indexOf[string(key)] = index
	l.items = append(l.items, item)
	return index
}

// Stack returns the index of a stack.
func (b *Builder) Stack(stack Stack) int {
	key := stackKey(stack)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stacks.add(key, stack)
}

// stackKey has all that tells two stacks apart. A frame's flags follow from its place, so they are left out.
func stackKey(stack Stack) []byte {
	const usualFrameBytes = 96
	key := make([]byte, 0, usualFrameBytes*(len(stack.Frames)+1))
	key = appendTexts(appendSite(key, stack.Site), stack.Incomplete)
	if user := stack.User; user != nil {
		key = appendTexts(appendSite(key, user.Site), user.Call.Script, user.Call.Compiled,
			strconv.FormatBool(user.Erased))
	}
	for i := range stack.Frames {
		frame := &stack.Frames[i]
		key = binary.AppendUvarint(key, frame.Offset)
		key = appendTexts(appendSite(key, frame.Site), frame.Module)
	}
	return key
}

func appendSite(key []byte, site Site) []byte {
	return appendTexts(binary.AppendUvarint(key, uint64(site.Line)), site.Function, site.File)
}

func appendTexts(key []byte, texts ...string) []byte {
	for _, text := range texts {
		key = append(append(key, text...), 0)
	}
	return key
}

// Group returns the index of a group, or [NoGroup] for nil.
func (b *Builder) Group(group *mpi.Group) int {
	if group == nil {
		return NoGroup
	}
	var key []byte
	for _, run := range group.Runs {
		key = binary.AppendVarint(key, int64(run.Count))
		key = binary.AppendVarint(key, int64(run.World))
		key = binary.AppendVarint(key, int64(run.Stride))
	}
	for _, run := range group.Foreign {
		// No run of the first kind has 0 members.
		key = fmt.Append(append(key, 0), run)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.groups.add(key, *group)
}

// AddPass appends a pass, and takes ownership of the processes. It refuses
// processes of different jobs, and a rank that appears twice in one world.
func (b *Builder) AddPass(processes []Process, nodes ...Node) error {
	return b.addPass(Pass{Processes: processes, Nodes: nodes})
}

func (b *Builder) addPass(pass Pass) error {
	slices.SortStableFunc(pass.Processes, func(a, b Process) int { return compareProcesses(&a, &b) })
	groups := b.Snapshot().Groups
	if err := checkWorlds(pass.Processes, groups); err != nil {
		return err
	}
	ends := newMessageEnds(pass.Processes, groups)
	completeSends(pass.Processes, ends)
	completeSizes(pass.Processes, ends)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.passes = append(b.passes, pass)
	return nil
}

func compareProcesses(a, b *Process) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
}

// Snapshot returns what has been added so far.
func (b *Builder) Snapshot() *Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &Snapshot{Stacks: b.stacks.items, Groups: b.groups.items, Passes: b.passes}
}
