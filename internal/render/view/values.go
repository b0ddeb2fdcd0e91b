package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ValueGroup is the processes that have one value, or lack it for one reason.
type ValueGroup struct {
	snapshot.Value
	Members Members
	// threads counts the answers, and threadNames has the distinct names of the threads that gave them.
	threads     int
	threadNames orderedSet[string]
}

// Words gives the value, or what stands in its place.
func (g *ValueGroup) Words() string {
	switch g.State {
	case snapshot.ValueKnown:
		return g.Text
	case snapshot.ValueOptimizedOut:
		return "<optimized out>"
	case snapshot.ValueNotFound:
		return "<not found>"
	default:
		return "<unreadable>"
	}
}

// Threads names those that have the value. It is empty unless several of a process were asked.
func (g *ValueGroup) Threads() string {
	const mostNamed = 8
	names := g.threadNames.items
	if len(names) > mostNamed {
		return Count(g.threads, "thread", "threads")
	}
	return strings.Join(names, ", ")
}

// valueFolder puts like values together.
type valueFolder struct {
	options Options
	groups  orderedMap[valueKey, ValueGroup]
}

type valueKey struct {
	state        snapshot.ValueState
	text, reason string
}

// add takes the processes in their order.
func (f *valueFolder) add(process *snapshot.Process, value snapshot.Value) *ValueGroup {
	key := valueKey{state: value.State, text: value.Text, reason: value.Reason}
	if value.Pattern != "" && !f.options.All {
		key.text = value.Pattern
	}
	group := f.groups.at(key)
	switch {
	case group.threads == 0:
		group.Value = value
	case group.Text != value.Text:
		group.Text = key.text
	}
	group.Members.add(process)
	group.threads++
	return group
}

// outliersFirst orders the groups by their size, and those of one size by their first rank.
func (f *valueFolder) outliersFirst() []*ValueGroup {
	return slices.SortedStableFunc(slices.Values(f.groups.values), func(a, b *ValueGroup) int {
		return cmp.Compare(a.threads, b.threads)
	})
}

// Printed is the answers of a job to one expression.
type Printed struct {
	Groups []*ValueGroup
	// Places says which variables were read, since one name can mean several.
	Places []*ValuePlace
}

// ValuePlace is a variable, as in "int, argument in solve".
type ValuePlace struct {
	Text    string
	Members Members
}

// AnswersOf gives the answers of a process. For one that has exited, it gives a single answer that says so.
func AnswersOf(process *snapshot.Process) []snapshot.Printed {
	if process.Variables != nil {
		return process.Variables.Printed
	}
	value := snapshot.Value{State: snapshot.ValueUnreadable, Reason: "the process has exited"}
	return []snapshot.Printed{{ThreadNumber: -1, Value: value}}
}

// FoldPrinted takes a snapshot that was read with a question.
func FoldPrinted(s *snapshot.Snapshot, o Options) Printed {
	folder := valueFolder{options: o}
	var places orderedMap[string, ValuePlace]
	for _, process := range o.Listed(s) {
		answers := AnswersOf(process)
		for _, answer := range answers {
			group := folder.add(process, answer.Value)
			if len(answers) > 1 {
				group.threadNames.add(nameOfThread(answer))
			}
			if answer.Place != "" {
				text := strings.TrimPrefix(answer.Type+", "+answer.Place, ", ")
				place := places.at(text)
				place.Text = text
				place.Members.add(process)
			}
		}
	}
	return Printed{Groups: folder.outliersFirst(), Places: places.values}
}

func nameOfThread(answer snapshot.Printed) string {
	if answer.ThreadNumber < 0 {
		return fmt.Sprintf("tid %d", answer.Thread)
	}
	return fmt.Sprintf("thread %d", answer.ThreadNumber)
}

// IsNowhere reports whether no process has what was asked for.
func (p Printed) IsNowhere() bool {
	return !slices.ContainsFunc(p.Groups, func(g *ValueGroup) bool { return g.State != snapshot.ValueNotFound })
}

// Caveat says what folding may have hidden, or is empty.
func (p Printed) Caveat() string {
	var caveats []string
	isFolded := func(g *ValueGroup) bool { return g.threads > 1 }
	if slices.ContainsFunc(p.Groups, func(g *ValueGroup) bool { return isFolded(g) && g.IsCut }) {
		caveats = append(caveats, "Values are compared only as far as they are shown.")
	}
	if slices.ContainsFunc(p.Groups, func(g *ValueGroup) bool { return g.Pattern != "" && g.Text == g.Pattern }) {
		caveats = append(caveats, "0x… stands for addresses that differ. --all shows them.")
	}
	return strings.Join(caveats, " ")
}
