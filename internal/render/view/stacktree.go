package view

import (
	"encoding/binary"
	"fmt"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// StackTree is the stacks of a job, merged from the outermost frame in.
type StackTree struct {
	Roots []*StackNode
	// HiddenHelpers counts the runtimes' helper threads that are left out.
	HiddenHelpers int
}

// StackNode is one frame of the merged tree, with the threads that have it.
type StackNode struct {
	Frame
	Threads  int
	members  Members
	locals   frameLocals
	children orderedMap[Frame, StackNode]
}

// Children are the frames that this one has called.
func (n *StackNode) Children() []*StackNode {
	return n.children.values
}

// Who names the ranks that have the frame, and counts their threads if there are more of those.
func (n *StackNode) Who() string {
	if n.Threads > len(n.members) {
		return fmt.Sprintf("%v (%d threads)", n.members, n.Threads)
	}
	return n.members.String()
}

// MergeStacks builds the tree.
func MergeStacks(s *snapshot.Snapshot, o Options) StackTree {
	var tree StackTree
	merger := stackMerger{snapshot: s, options: o, paths: map[pathKey][]*StackNode{}}
	for _, process := range o.Listed(s) {
		for i := range process.Threads {
			thread := &process.Threads[i]
			if thread.Helper && !o.All {
				tree.HiddenHelpers++
				continue
			}
			merger.add(process, thread)
		}
	}
	tree.Roots = merger.root.Children()
	return tree
}

// StackOf gives a thread's stack, continued into that of the region's opener if the options ask for it.
func (o Options) StackOf(s *snapshot.Snapshot, process *snapshot.Process, thread *snapshot.Thread) *snapshot.Stack {
	if o.continuesStack(thread) {
		return new(s.LogicalStack(process, thread))
	}
	return &s.Stacks[thread.Stack]
}

func (o Options) continuesStack(thread *snapshot.Thread) bool {
	return o.Logical && thread.Opener != nil
}

type stackMerger struct {
	snapshot *snapshot.Snapshot
	options  Options
	root     StackNode
	// paths spares the walk down the tree: a job has many threads, but few distinct stacks.
	paths map[pathKey][]*StackNode
}

// pathKey is the same for threads that have the same path through the tree.
type pathKey struct {
	stack int
	call  string
	// offsets are those of the frames of a continued stack, which has no index of its own.
	offsets string
}

func (m *stackMerger) add(process *snapshot.Process, thread *snapshot.Thread) {
	path := m.pathOf(process, thread)
	for _, node := range path {
		node.members.add(process)
		node.Threads++
	}
	if m.options.Locals {
		m.addLocals(process, thread, path)
	}
}

// pathOf gives the nodes of a thread's frames, and adds those that the tree lacks.
func (m *stackMerger) pathOf(process *snapshot.Process, thread *snapshot.Thread) []*StackNode {
	stack := m.options.StackOf(m.snapshot, process, thread)
	key := pathKey{stack: thread.Stack}
	if thread.Call != nil {
		key.call = thread.Call.Name
	}
	if m.options.continuesStack(thread) {
		key.offsets = encodeOffsets(stack.Frames)
	}
	if path, known := m.paths[key]; known {
		return path
	}
	var path []*StackNode
	node := &m.root
	for _, frame := range shownFrames(stack, key.call, m.options) {
		node = node.children.at(frame.words())
		node.Frame = frame
		path = append(path, node)
	}
	m.paths[key] = path
	return path
}

func encodeOffsets(frames []snapshot.Frame) string {
	var encoded []byte
	for i := range frames {
		encoded = binary.AppendUvarint(encoded, frames[i].Offset)
	}
	return string(encoded)
}
