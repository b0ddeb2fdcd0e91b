package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// frameLocals are the variables of the threads that share a node of the merged tree.
type frameLocals struct {
	variables orderedMap[string, valueFolder]
	omitted   int
}

// addLocals gives each node on a thread's path the variables of the frame that it stands for.
func (m *stackMerger) addLocals(process *snapshot.Process, thread *snapshot.Thread, path []*StackNode) {
	if process.Variables == nil {
		return
	}
	frames := m.snapshot.Stacks[thread.Stack].Frames
	for _, listed := range process.Variables.Frames {
		if listed.Thread != thread.ID || listed.Frame < 0 || listed.Frame >= len(frames) {
			continue
		}
		node := nodeOfFrame(path, frames, listed.Frame, m.options.continuesStack(thread))
		if node == nil {
			continue
		}
		locals := &node.locals
		locals.omitted = max(locals.omitted, listed.Omitted)
		for _, variable := range listed.Variables {
			folder := locals.variables.at(variable.Name)
			folder.options = m.options
			variable.Reason = ""
			folder.add(process, variable.Value)
		}
	}
}

// nodeOfFrame gives nil if the path has folded the frame away. The path is from the outermost frame in, and starts
// with another thread's frames if the stack is continued.
func nodeOfFrame(path []*StackNode, frames []snapshot.Frame, index int, isContinued bool) *StackNode {
	words := NewFrame(frames[index]).words()
	nodes := slices.DeleteFunc(slices.Clone(path), func(node *StackNode) bool { return node.words() != words })
	inner, outer := countAlike(frames[:index], frames[index]), countAlike(frames[index+1:], frames[index])
	switch {
	case len(nodes) > inner+outer:
		return nodes[len(nodes)-1-inner]
	case len(nodes) > 0 && outer == 0 && !isContinued:
		// Of a folded recursion, the outermost frame is shown.
		return nodes[0]
	default:
		return nil
	}
}

func countAlike(frames []snapshot.Frame, frame snapshot.Frame) int {
	words := NewFrame(frame).words()
	count := 0
	for i := range frames {
		if frames[i].Site == frame.Site && NewFrame(frames[i]).words() == words {
			count++
		}
	}
	return count
}

// Locals gives a line for each variable of the frame, such as "step = 42 [2]; 41 [0-1,3]".
func (n *StackNode) Locals() []string {
	var lines, optimizedOut []string
	for i, name := range n.locals.variables.keys {
		folder := n.locals.variables.values[i]
		groups := folder.outliersFirst()
		if len(groups) == 1 && groups[0].State == snapshot.ValueOptimizedOut {
			optimizedOut = append(optimizedOut, name)
		} else {
			lines = append(lines, name+" = "+n.valuesText(groups, folder.options))
		}
	}
	if len(optimizedOut) > 0 {
		lines = append(lines, "optimized out: "+strings.Join(optimizedOut, ", "))
	}
	if n.locals.omitted > 0 {
		lines = append(lines, fmt.Sprintf("... and %d more", n.locals.omitted))
	}
	return lines
}

// valuesText keeps the rarest values and the most common one.
func (n *StackNode) valuesText(groups []*ValueGroup, o Options) string {
	const mostShown = 4
	if len(groups) == 1 && groups[0].threads == n.Threads {
		return wordsInList(groups[0])
	}
	var parts []string
	for i, group := range groups {
		switch {
		case o.All || i < mostShown-1 || i == len(groups)-1:
			parts = append(parts, wordsInList(group)+" "+group.Members.String())
		case i == mostShown-1:
			parts = append(parts, fmt.Sprintf("... %d more", len(groups)-mostShown))
		}
	}
	return strings.Join(parts, "; ")
}

// wordsInList has no room for a reason, so it gives the type of what cannot be read.
func wordsInList(group *ValueGroup) string {
	if group.State == snapshot.ValueUnreadable && group.Type != "" {
		return "<unreadable " + group.Type + ">"
	}
	return group.Words()
}
