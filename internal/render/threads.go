package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ThreadsText prints each process's regions, threads and tasks as a tree. Like
// threads are folded together, and so are like processes.
func ThreadsText(w io.Writer, s *snapshot.Snapshot, o Options) error {
	p := newPage(w, o)
	p.crashes(s)
	p.line(bold, headline(s))
	trees := teamTrees(s, o)
	const shownTrees = 8
	for i, text := range trees.keys {
		if i == shownTrees && !o.All {
			p.paragraph(faint, fmt.Sprintf("... and %d more that differ. Use --all, or --ranks to choose.", len(trees.keys)-i))
			break
		}
		p.paragraph(green, trees.values[text].String())
		for line := range strings.SplitSeq(text, "\n") {
			p.line(plain, line)
		}
	}
	p.missing(s)
	return p.done()
}

// teamTrees gives each text once, with the processes that it describes.
func teamTrees(s *snapshot.Snapshot, o Options) (trees grouped[string, members]) {
	for _, process := range o.listed(s) {
		trees.at(strings.Join(describeOpenMP(s, process, o), "\n")).add(process)
	}
	return trees
}

func sentence(text string) string {
	text = strings.TrimSuffix(strings.TrimPrefix(text, ompd.ErrUnsupported.Error()+": "), ".")
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func describeOpenMP(s *snapshot.Snapshot, p *snapshot.Process, o Options) []string {
	outcome := openMPOutcome(p)
	if outcome.State == snapshot.Unsupported || outcome.State == snapshot.NotReadable {
		return []string{sentence(outcome.Reason)}
	}
	t := newTeamTree(s, p, o)
	var lines []string
	if !t.Info.Started && len(t.Locks) == 0 {
		lines = []string{t.Info.Implementation + " is loaded, and has not opened a parallel region yet."}
	} else {
		for i := range t.Regions {
			if region := &t.Regions[i]; region.Parent == 0 {
				lines = append(lines, t.region(region)...)
			}
		}
	}
	if lines = append(lines, t.notes()...); outcome.State == snapshot.Partial {
		lines = append(lines, "This is incomplete. "+sentence(outcome.Reason))
	}
	return lines
}

// teamTree words one process.
type teamTree struct {
	*snapshot.OpenMP
	all   bool
	sites map[int]snapshot.Site
	calls map[int]string
	inner map[membership]*ompd.Region
	// waiting has each region's tasks that no thread has.
	waiting map[ompd.RegionID][]*ompd.Task
}

type membership struct {
	region ompd.RegionID
	number int
}

func newTeamTree(s *snapshot.Snapshot, p *snapshot.Process, o Options) *teamTree {
	t := &teamTree{p.OpenMP, o.All, sites(s, p), map[int]string{}, map[membership]*ompd.Region{}, map[ompd.RegionID][]*ompd.Task{}}
	for _, thread := range p.Threads {
		if thread.Call != nil {
			t.calls[thread.ID] = cmp.Or(thread.Call.Name, "MPI")
		}
	}
	for i := range t.Regions {
		t.inner[membership{t.Regions[i].Parent, t.Regions[i].ParentNumber}] = &t.Regions[i]
	}
	for i := range t.Tasks {
		if task := &t.Tasks[i]; !task.Started() || task.Status == ompd.Detached {
			t.waiting[task.Region] = append(t.waiting[task.Region], task)
		}
	}
	return t
}

// nest puts blocks of lines below a heading.
func nest(heading string, blocks ...[]string) []string {
	lines := []string{heading}
	for i, block := range blocks {
		first, rest := "├─ ", "│  "
		if i == len(blocks)-1 {
			first, rest = "└─ ", "   "
		}
		for _, line := range block {
			lines, first = append(lines, first+line), rest
		}
	}
	return lines
}

func joined(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" && part != "-" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "  ")
}

func (t *teamTree) region(region *ompd.Region) []string {
	heading := "initial region"
	if region.Level > 0 {
		size := count(len(region.Members), "thread", "threads")
		if region.Serialized() {
			size = "serialized"
		}
		heading = joined(fmt.Sprintf("parallel region (level %d, %s)", region.Level, size), siteText(codeSite(region.Code)))
	}
	if len(region.Missing) > 0 {
		heading += "  missing from the barrier: " + rankset.Named("thread", region.Missing)
	}
	var alike grouped[string, []int]
	for number := range region.Members {
		numbers := alike.at(strings.Join(t.member(region, number), "\n"))
		*numbers = append(*numbers, number)
	}
	var blocks [][]string
	for _, text := range alike.keys {
		blocks = append(blocks, strings.Split(strings.TrimSpace(rankset.Named("thread", *alike.values[text])+"  "+text), "\n"))
		blocks[len(blocks)-1][0] = strings.TrimSpace(blocks[len(blocks)-1][0])
	}
	return nest(heading, append(blocks, t.waitingTasks(region)...)...)
}

func (t *teamTree) member(region *ompd.Region, number int) []string {
	member, id := region.Members[number], ""
	if t.all && member.OSThread != 0 {
		id = fmt.Sprintf("tid %d", member.OSThread)
	}
	if inner := t.inner[membership{region.ID, number}]; inner != nil {
		var tasks [][]string
		if implicit := t.Task(inner.Members[0].Task); implicit != nil {
			tasks = t.taskChain(implicit.Parent)
		}
		return nest(id, append(tasks, t.region(inner))...)
	}
	thread := t.Thread(member.OSThread)
	switch {
	case member.Lost:
		return []string{"lost: the process has no such thread"}
	case thread == nil:
		return []string{"not started yet"}
	}
	blocks := t.taskChain(thread.Task)
	if task := t.Task(thread.Task); t.all && task != nil && task.Controls != nil {
		blocks = append(blocks, []string{settingsText(task.Controls.Settings())})
	}
	if thread.Tool != nil && t.all {
		blocks = append(blocks, []string{fmt.Sprintf("%s, wait id %#x", thread.Tool.State, thread.Tool.WaitID)})
	}
	return nest(joined(id, t.activity(thread), siteText(t.sites[thread.OSThread])), blocks...)
}

func (t *teamTree) activity(thread *ompd.Thread) string {
	switch lock := t.Lock(thread); {
	case lock != nil:
		return "waits for " + t.lockName(lock)
	case thread.State == ompd.Barrier:
		return map[ompd.BarrierKind]string{
			ompd.InnerBarrier: "at a barrier", ompd.FinalBarrier: "at the end of the region", ompd.StartBarrier: "waits for its workers",
		}[thread.Barrier]
	case thread.State.Waits():
		return "waits in " + string(thread.State)
	case t.calls[thread.OSThread] != "":
		return "in " + t.calls[thread.OSThread]
	}
	return cmp.Or(string(thread.State), "state unknown")
}

// lockName gives an address only with --all, since it would keep like processes apart.
func (t *teamTree) lockName(lock *ompd.Lock) string {
	name := lock.Name
	for i := range t.Locks {
		if name == "" && &t.Locks[i] == lock {
			name = fmt.Sprintf("#%d", i+1)
		}
	}
	if t.all {
		name += " at " + lock.Address.String()
	}
	return lock.Kind.Noun() + " " + name
}

func taskText(task *ompd.Task) string {
	var flags []string
	if !task.Tied {
		flags = append(flags, "untied")
	}
	if task.Final {
		flags = append(flags, "final")
	}
	return joined(cmp.Or(joined(siteText(codeSite(task.Code))), "(no function recorded)"), strings.Join(flags, ", "))
}

// taskChain lists an explicit task, then those that generated it.
func (t *teamTree) taskChain(id ompd.TaskID) [][]string {
	const shown = 4
	var blocks [][]string
	for task, label := t.Task(id), "in task"; task != nil && task.Explicit; task, label = t.Task(task.Parent), "generated by" {
		if len(blocks) == shown && !t.all {
			return append(blocks, []string{"..."})
		}
		blocks = append(blocks, []string{joined(label, taskText(task))})
	}
	return blocks
}

func (t *teamTree) waitingTasks(region *ompd.Region) [][]string {
	type kind struct {
		status       ompd.TaskStatus
		text, heldBy string
	}
	var alike grouped[kind, int]
	for _, task := range t.waiting[region.ID] {
		var holders grouped[string, int]
		for _, id := range task.Predecessors {
			holders.at(fmt.Sprintf("%s (%s)", taskText(t.Task(id)), t.Task(id).Status))
		}
		*alike.at(kind{task.Status, taskText(task), strings.Join(holders.keys, "\n")})++
	}
	var blocks [][]string
	for _, key := range alike.keys {
		var holders [][]string
		for holder := range strings.Lines(key.heldBy) {
			holders = append(holders, []string{joined("by", strings.TrimSpace(holder))})
		}
		blocks = append(blocks, nest(joined(count(*alike.values[key], "task", "tasks")+" "+string(key.status), key.text), holders...))
	}
	return blocks
}

func (t *teamTree) threadNames(ids ...int) string {
	var byRegion grouped[ompd.RegionID, []int]
	var parts []string
	for _, id := range ids {
		if thread := t.Thread(id); thread != nil && thread.Region != 0 {
			*byRegion.at(thread.Region) = append(*byRegion.at(thread.Region), thread.Number)
		} else {
			parts = append(parts, fmt.Sprintf("tid %d", id))
		}
	}
	for _, id := range byRegion.keys {
		name := rankset.Named("thread", rankset.Sorted(*byRegion.values[id]))
		if region := t.Region(id); region.Level > 1 {
			name += fmt.Sprintf(" of level %d", region.Level)
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, ", ")
}

func settingsText(settings []ompd.Setting) string {
	parts := make([]string, len(settings))
	for i, setting := range settings {
		if parts[i] = strings.TrimSuffix(setting.Name, "-var") + "=" + setting.Value; setting.Inferred {
			parts[i] += " (inferred)"
		}
	}
	return strings.Join(parts, "  ")
}

// notes are the lines below the tree.
func (t *teamTree) notes() []string {
	var lines []string
	idle := 0
	for i := range t.Threads {
		if t.Threads[i].State == ompd.Idle {
			idle++
		}
	}
	if idle > 0 {
		lines = append(lines, count(idle, "idle worker", "idle workers"))
	}
	for i := range t.Locks {
		lock, owner := &t.Locks[i], "its owner is not recorded"
		if lock.Owner != 0 {
			owner = "held by " + t.threadNames(lock.Owner)
		}
		if lock.OwnerInferred {
			owner += " (inferred)"
		}
		lines = append(lines, fmt.Sprintf("%s: %s; awaited by %s", t.lockName(lock), owner, t.threadNames(lock.Waiters...)))
	}
	if !t.all {
		if len(t.Regions) > 0 {
			if task := t.Task(t.Regions[0].Members[0].Task); task != nil && task.Controls != nil && t.Info.Started {
				lines = append(lines, "initial task: "+settingsText(task.Controls.Settings()))
			}
		}
		return lines
	}
	for _, section := range []struct {
		heading  string
		settings []ompd.Setting
	}{{"control variables of the process", t.Settings}, {"environment", t.Environment}} {
		if len(section.settings) > 0 {
			lines = append(lines, nest(section.heading, mapped(section.settings, func(s *ompd.Setting) []string { return []string{settingsText([]ompd.Setting{*s})} })...)...)
		}
	}
	return lines
}
