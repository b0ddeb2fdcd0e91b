package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// noteLines stand below the tree: idle workers, locks and settings.
func (d *teamDescriber) noteLines() []string {
	var lines []string
	if idle := d.idleWorkers(); idle > 0 {
		lines = append(lines, Count(idle, "idle worker", "idle workers"))
	}
	for i := range d.openMP.Locks {
		lines = append(lines, d.lockLine(&d.openMP.Locks[i]))
	}
	if d.all {
		lines = append(lines, settingsTree("control variables of the process", d.openMP.Settings)...)
		return append(lines, settingsTree("environment", d.openMP.Environment)...)
	}
	if controls := d.initialControls(); controls != nil {
		lines = append(lines, "initial task: "+settingsText(controls.Settings()...))
	}
	return lines
}

func (d *teamDescriber) idleWorkers() int {
	idle := 0
	for i := range d.openMP.Threads {
		if d.openMP.Threads[i].State == ompd.Idle {
			idle++
		}
	}
	return idle
}

func (d *teamDescriber) lockLine(lock *ompd.Lock) string {
	owner := "its owner is not recorded"
	if lock.Owner != 0 {
		owner = "held by " + d.threadNames(lock.Owner)
	}
	if len(lock.Holders) > 0 {
		owner = "held by a task on one of " + d.threadNames(lock.Holders...)
	}
	if lock.OwnerInferred {
		owner += " (inferred)"
	}
	return fmt.Sprintf("%s: %s; awaited by %s", d.lockName(lock), owner, d.threadNames(lock.Waiters...))
}

// lockName numbers a lock that has no name. It gives an address only with --all, since that keeps like processes apart.
func (d *teamDescriber) lockName(lock *ompd.Lock) string {
	name := lock.Name
	for i := range d.openMP.Locks {
		if name == "" && &d.openMP.Locks[i] == lock {
			name = fmt.Sprintf("#%d", i+1)
		}
	}
	if d.all {
		name += " at " + lock.Address.String()
	}
	return cmp.Or(lock.Kind.Noun(), string(lock.Kind)) + " " + name
}

// threadNames gives the threads of a team by their numbers, and the others by their ids.
func (d *teamDescriber) threadNames(ids ...int) string {
	var names []string
	var numbersByRegion orderedMap[ompd.RegionID, []int]
	for _, id := range ids {
		thread := d.openMP.Thread(id)
		if thread == nil || thread.Region == 0 {
			names = append(names, fmt.Sprintf("tid %d", id))
			continue
		}
		numbers := numbersByRegion.at(thread.Region)
		*numbers = append(*numbers, thread.Number)
	}
	for i, id := range numbersByRegion.keys {
		name := rankset.Named("thread", rankset.Sorted(*numbersByRegion.values[i]))
		if level := d.openMP.Region(id).Level; level > 1 {
			name += fmt.Sprintf(" of level %d", level)
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// initialControls gives nil if the control variables of the initial task are not known.
func (d *teamDescriber) initialControls() *ompd.Controls {
	if !d.openMP.Info.Started || len(d.openMP.Regions) == 0 {
		return nil
	}
	task := d.openMP.Task(d.openMP.Regions[0].Members[0].Task)
	if task == nil {
		return nil
	}
	return task.Controls
}

// settingsTree gives nothing if there are no settings.
func settingsTree(heading string, settings []ompd.Setting) subtree {
	if len(settings) == 0 {
		return nil
	}
	children := make([]subtree, len(settings))
	for i, setting := range settings {
		children[i] = subtree{settingsText(setting)}
	}
	return newSubtree(heading, children...)
}

func settingsText(settings ...ompd.Setting) string {
	parts := make([]string, len(settings))
	for i, setting := range settings {
		parts[i] = strings.TrimSuffix(setting.Name, "-var") + "=" + setting.Value
		if setting.Inferred {
			parts[i] += " (inferred)"
		}
	}
	return strings.Join(parts, "  ")
}
