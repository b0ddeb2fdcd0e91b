package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// TeamTree is the OpenMP regions, threads and tasks of processes for which they read the same.
type TeamTree struct {
	Members Members
	// Text has several lines.
	Text string
}

// FoldTeamTrees gives each distinct tree once.
func FoldTeamTrees(s *snapshot.Snapshot, o Options) []TeamTree {
	var membersByText orderedMap[string, Members]
	for _, process := range o.Listed(s) {
		membersByText.at(distributedLine(s, process) + TeamTreeText(s, process, o)).add(process)
	}
	trees := make([]TeamTree, len(membersByText.keys))
	for i, text := range membersByText.keys {
		trees[i] = TeamTree{Members: *membersByText.values[i], Text: text}
	}
	return trees
}

// TeamTreeText draws one process's regions, threads and tasks, with like threads folded.
func TeamTreeText(s *snapshot.Snapshot, process *snapshot.Process, o Options) string {
	outcome := OpenMPOutcome(process)
	if outcome.State == snapshot.Unsupported || outcome.State == snapshot.NotReadable {
		return asSentence(outcome.Reason)
	}
	teams := newTeamDescriber(s, process, o)
	lines := append(teams.treeLines(), teams.noteLines()...)
	if outcome.State == snapshot.Partial {
		lines = append(lines, "This is incomplete. "+asSentence(outcome.Reason))
	}
	return strings.Join(lines, "\n")
}

func asSentence(reason string) string {
	reason = strings.TrimPrefix(reason, ompd.ErrUnsupported.Error()+": ")
	reason = strings.TrimSuffix(reason, ".")
	if reason == "" {
		return ""
	}
	return strings.ToUpper(reason[:1]) + reason[1:] + "."
}

// ThreadSites gives the application's place in each thread, by thread id.
func ThreadSites(s *snapshot.Snapshot, process *snapshot.Process) map[int]snapshot.UserLine {
	sites := make(map[int]snapshot.UserLine, len(process.Threads))
	for _, thread := range process.Threads {
		sites[thread.ID] = s.Stacks[thread.Stack].UserLine()
	}
	return sites
}

// CodeSite gives the place of a region's or a task's code.
func CodeSite(code ompd.Code) snapshot.Site {
	return snapshot.Site{Function: code.Function, File: code.File, Line: code.Line}
}

// subtree is a heading and the lines below it.
type subtree []string

func newSubtree(heading string, children ...subtree) subtree {
	lines := subtree{heading}
	for i, child := range children {
		prefix, further := TreePrefixes(i == len(children)-1)
		for _, line := range child {
			lines = append(lines, prefix+line)
			prefix = further
		}
	}
	return lines
}

// teamDescriber words the OpenMP state of one process.
type teamDescriber struct {
	openMP *snapshot.OpenMP
	all    bool
	// sites and mpiCalls are keyed by thread id.
	sites    map[int]snapshot.UserLine
	mpiCalls map[int]string
	// nested has the region that a member of a team has opened.
	nested map[teamMember]*ompd.Region
	// waitingTasks has each region's tasks that no thread has.
	waitingTasks map[ompd.RegionID][]*ompd.Task
}

type teamMember struct {
	region ompd.RegionID
	number int
}

func newTeamDescriber(s *snapshot.Snapshot, process *snapshot.Process, o Options) *teamDescriber {
	d := &teamDescriber{
		openMP:       process.OpenMP,
		all:          o.All,
		sites:        ThreadSites(s, process),
		mpiCalls:     map[int]string{},
		nested:       map[teamMember]*ompd.Region{},
		waitingTasks: map[ompd.RegionID][]*ompd.Task{},
	}
	for _, thread := range process.Threads {
		if thread.Call != nil {
			d.mpiCalls[thread.ID] = cmp.Or(thread.Call.Name, "MPI")
		}
	}
	for i := range d.openMP.Regions {
		region := &d.openMP.Regions[i]
		d.nested[teamMember{region: region.Parent, number: region.ParentNumber}] = region
	}
	for i := range d.openMP.Tasks {
		task := &d.openMP.Tasks[i]
		if !task.Started() || task.Status == ompd.Detached {
			d.waitingTasks[task.Region] = append(d.waitingTasks[task.Region], task)
		}
	}
	return d
}

func (d *teamDescriber) treeLines() []string {
	if !d.openMP.Info.Started && len(d.openMP.Locks) == 0 {
		return []string{d.openMP.Info.Implementation + " is loaded, and has not opened a parallel region yet."}
	}
	var lines []string
	for i := range d.openMP.Regions {
		if region := &d.openMP.Regions[i]; region.Parent == 0 {
			lines = append(lines, d.region(region)...)
		}
	}
	return lines
}

func (d *teamDescriber) region(region *ompd.Region) subtree {
	var numbersByText orderedMap[string, []int]
	for number := range region.Members {
		numbers := numbersByText.at(strings.Join(d.member(region, number), "\n"))
		*numbers = append(*numbers, number)
	}
	var children []subtree
	for i, text := range numbersByText.keys {
		threads := rankset.Named("thread", *numbersByText.values[i])
		lines := strings.Split(strings.TrimSpace(threads+"  "+text), "\n")
		// A thread that has opened a region may have nothing after its number.
		lines[0] = strings.TrimSpace(lines[0])
		children = append(children, lines)
	}
	children = append(children, d.foldWaitingTasks(region)...)
	return newSubtree(regionHeading(region), children...)
}

func regionHeading(region *ompd.Region) string {
	heading := "initial region"
	if region.Level > 0 {
		size := Count(len(region.Members), "thread", "threads")
		if region.Serialized() {
			size = "serialized"
		}
		heading = fmt.Sprintf("parallel region (level %d, %s)", region.Level, size)
		heading = JoinCells(heading, siteText(CodeSite(region.Code)))
	}
	if len(region.Missing) > 0 {
		heading += "  missing from the barrier: " + rankset.Named("thread", region.Missing)
	}
	return heading
}

// member leaves out the thread's number, so that like threads have the same text.
func (d *teamDescriber) member(region *ompd.Region, number int) subtree {
	member := region.Members[number]
	tid := ""
	if d.all && member.OSThread != 0 {
		tid = fmt.Sprintf("tid %d", member.OSThread)
	}
	if nested := d.nested[teamMember{region: region.ID, number: number}]; nested != nil {
		var children []subtree
		if implicit := d.openMP.Task(nested.Members[0].Task); implicit != nil {
			children = d.taskChain(implicit.Parent)
		}
		children = append(children, d.region(nested))
		return newSubtree(tid, children...)
	}
	if member.Lost {
		return subtree{"lost: the process has no such thread"}
	}
	thread := d.openMP.Thread(member.OSThread)
	if thread == nil {
		return subtree{"not started yet"}
	}
	children := d.taskChain(thread.Task)
	if d.all {
		children = append(children, d.threadDetails(thread)...)
	}
	heading := JoinCells(tid, d.activity(thread), d.sites[thread.OSThread].String())
	return newSubtree(heading, children...)
}

// threadDetails gives a thread's control variables, and what the runtime would tell an OMPT tool.
func (d *teamDescriber) threadDetails(thread *ompd.Thread) []subtree {
	var details []subtree
	if task := d.openMP.Task(thread.Task); task != nil && task.Controls != nil {
		details = append(details, subtree{settingsText(task.Controls.Settings()...)})
	}
	if thread.Tool != nil {
		details = append(details, subtree{fmt.Sprintf("%s, wait id %#x", thread.Tool.State, thread.Tool.WaitID)})
	}
	return details
}

func (d *teamDescriber) activity(thread *ompd.Thread) string {
	lock := d.openMP.Lock(thread)
	wait := waits.OfOpenMP(d.openMP, thread)
	call := d.mpiCalls[thread.OSThread]
	switch {
	case lock != nil:
		return "waits for " + d.lockName(lock)
	case wait.Activity != "":
		return wait.Activity
	case wait.WaitsInProcess(): // for a lock that the reader did not find
		return "waits in " + string(thread.State)
	case call != "":
		return "in " + call
	default:
		return cmp.Or(string(thread.State), "state unknown")
	}
}
