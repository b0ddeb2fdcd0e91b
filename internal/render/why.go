package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// WhyText prints a verdict for a person.
func WhyText(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o Options) error {
	p := newPage(w, o)
	p.raw(p.verdictWord(report) + p.styled(plain, "  "+headline(s)+" "+report.Evidence))
	if len(report.Findings) > 0 {
		p.paragraph(bold, report.Findings[0].Summary)
	}
	p.raw("")
	p.cutTable(o, []string{"  RANKS", "IN", "AT", "WAITS FOR", ""}, whyRows(foldThreads(s, report, o)))
	p.topFrames(s, report)
	for i, finding := range report.Findings {
		if i == 0 {
			p.paragraph(plain, finding.Advice)
		} else if finding.Kind != diagnose.Cycle || !restatesCycle(report.Findings[0].Kind) {
			p.paragraph(plain, "Also: "+finding.Summary)
		}
	}
	if report.Verdict != diagnose.Unknown {
		p.missing(s)
	}
	return p.done()
}

func (p *page) verdictWord(report *diagnose.Report) string {
	colours := map[diagnose.Verdict]style{diagnose.Deadlock: red, diagnose.Stalled: yellow, diagnose.Running: green, diagnose.Unknown: bold}
	return p.styled(colours[report.Verdict], strings.ToUpper(string(report.Verdict)))
}

func restatesCycle(kind diagnose.Kind) bool {
	return slices.Contains([]diagnose.Kind{diagnose.LockCycle, diagnose.SelfLock, diagnose.WorkersLost, diagnose.FreedRequest, diagnose.BarrierAbsent}, kind)
}

// topFrames shows where the first culprit outside every known wait is.
func (p *page) topFrames(s *snapshot.Snapshot, report *diagnose.Report) {
	const shown = 6
	for i := range report.Processes {
		process := &report.Processes[i]
		n := slices.IndexFunc(process.Threads, func(t diagnose.Thread) bool { return t.Culprit && (t.In == "" || process.Crash != nil) })
		if n < 0 {
			continue
		}
		group := whyGroup{members: members{process.Process}, threads: []*diagnose.Thread{&process.Threads[n]}, threaded: len(process.Threads) > 1}
		p.paragraph(faint, "Top frames of "+group.who()+":")
		frames := s.Stacks[process.Threads[n].Stack].Frames
		if process.Crash != nil {
			frames = s.CrashFrames(process.Process)
		}
		frames = slices.DeleteFunc(slices.Clone(frames), func(f snapshot.Frame) bool { return f.InOpenMP && f.Function == "" })
		// The frames of the application matter most, however deep a library has gone.
		if first := slices.IndexFunc(frames, func(f snapshot.Frame) bool { return f.Application }); first > shown/2 {
			frames = slices.Concat(frames[:1], []snapshot.Frame{{Site: snapshot.Site{Function: "..."}}}, frames[first-1:])
		}
		for _, frame := range frames[:min(len(frames), shown)] {
			step := newStep(frame)
			p.line(plain, "  "+joined(step.function, step.place))
		}
		return
	}
}

// situation is what the threads of one row have in common.
type situation struct {
	culprit          bool
	state            diagnose.State
	in, at, waitsFor string
	doing            string
}

type whyGroup struct {
	members
	threads []*diagnose.Thread
	// threaded says that a member has more than one thread.
	threaded bool
}

// who names the ranks of a group and, where they have several, its threads.
func (g *whyGroup) who() string {
	var numbers []int
	for _, t := range g.threads {
		if t.Number.IsNumber() {
			numbers = append(numbers, int(t.Number))
		}
	}
	complete := len(numbers) == len(g.threads)
	switch numbers = rankset.Sorted(numbers); {
	case !g.threaded:
		return g.String()
	// The numbers of nested teams repeat.
	case complete && len(g.threads) == 1 && g.members[0].OpenMP != nil && len(g.members[0].OpenMP.Regions) > 2:
		return fmt.Sprintf("%v thread %d (tid %d)", g.members, numbers[0], g.threads[0].ID)
	case complete && len(numbers)*len(g.members) == len(g.threads):
		return g.String() + " " + rankset.Named("thread", numbers)
	case len(g.threads) == 1:
		return fmt.Sprintf("%v tid %d", g.members, g.threads[0].ID)
	case len(g.threads) > len(g.members):
		return fmt.Sprintf("%v (%d threads)", g.members, len(g.threads))
	}
	return g.String()
}

// detail is how much of a wait still tells rows apart.
type detail int

const (
	exactPeers detail = iota
	relativePeers
	noPeers
)

// comfortable is how many rows a verdict should have at most.
const comfortable = 12

// foldThreads groups like threads, giving up detail until the groups fit a screen.
func foldThreads(s *snapshot.Snapshot, report *diagnose.Report, o Options) *grouped[situation, whyGroup] {
	var groups *grouped[situation, whyGroup]
	for level := exactPeers; level <= noPeers; level++ {
		if groups = groupThreads(s, report, o, level); o.All || len(groups.keys) <= comfortable {
			break
		}
	}
	// Culprits come first, then whoever waits.
	order := func(key situation) int {
		if key.culprit {
			return -1
		}
		return slices.Index([]diagnose.State{diagnose.Deadlocked, diagnose.Blocked, diagnose.Free}, key.state)
	}
	slices.SortStableFunc(groups.keys, func(a, b situation) int { return cmp.Compare(order(a), order(b)) })
	return groups
}

func whyRows(groups *grouped[situation, whyGroup]) []row {
	rows := make([]row, len(groups.keys))
	for i, key := range groups.keys {
		rows[i] = groups.values[key].row(key)
	}
	return rows
}

func groupThreads(s *snapshot.Snapshot, report *diagnose.Report, o Options, level detail) *grouped[situation, whyGroup] {
	groups, size := &grouped[situation, whyGroup]{}, s.Size()
	// The members of a collective share one list, which can be long.
	shared := map[*mpi.Value]string{}
	sites := map[snapshot.Site]string{}
	for i := range report.Processes {
		p := &report.Processes[i]
		if len(groups.keys) > comfortable && level != noPeers && !o.All {
			break
		}
		if !o.lists(p.Process) {
			continue
		}
		if len(p.Threads) == 0 {
			_, culprit := slices.BinarySearch(report.Culprits, int(p.Rank))
			groups.at(situation{culprit: culprit, state: diagnose.Free, in: "(" + string(p.State) + ")", at: "-"}).add(p.Process)
		}
		for j := range p.Threads {
			t := &p.Threads[j]
			if sites[t.Site] == "" {
				sites[t.Site] = siteText(t.Site)
			}
			key := situation{culprit: t.Culprit, state: t.State, in: orDash(t.In), at: sites[t.Site]}
			switch {
			case len(t.WaitsFor) == 0:
				key.doing = t.Doing
			case level == exactPeers || t.Collective:
				if shared[&t.WaitsFor[0]] == "" {
					shared[&t.WaitsFor[0]] = peerSet(t.WaitsFor)
				}
				key.waitsFor, key.doing = shared[&t.WaitsFor[0]], t.Doing
			case level == relativePeers:
				var peers []string
				for _, peer := range t.WaitsFor {
					peers = append(peers, relative(peer, p.Rank, size))
				}
				slices.Sort(peers)
				key.waitsFor = strings.Join(peers[:min(len(peers), 7)], " ")
			}
			group := groups.at(key)
			group.add(p.Process)
			group.threads, group.threaded = push(group.threads, t), group.threaded || len(p.Threads) > 1
		}
	}
	return groups
}

func peerSet(peers []mpi.Value) string {
	var ranks []int
	var parts []string
	for _, peer := range peers {
		if peer.IsNumber() {
			ranks = append(ranks, int(peer))
		} else if !slices.Contains(parts, peer.String()) {
			parts = append(parts, peer.String())
		}
	}
	if len(ranks) > 0 {
		parts = append(parts, rankset.Brief(rankset.Sorted(ranks)))
	}
	return strings.Join(parts, " ")
}

func (g *whyGroup) row(key situation) row {
	const many = 64
	if key.waitsFor == "" && len(g.threads) > many && len(g.threads[0].WaitsFor) > 0 {
		key.waitsFor = "various peers"
	} else if key.waitsFor == "" || len(g.threads) == 1 {
		var peers []mpi.Value
		for _, t := range g.threads {
			peers = append(peers, t.WaitsFor...)
		}
		key.waitsFor = peerSet(peers)
	}
	who, notes := g.who(), []string{}
	if key.waitsFor == "" && key.state != diagnose.Free {
		key.waitsFor = key.doing
	} else if key.doing != "" {
		notes = append(notes, key.doing)
	}
	if !key.culprit {
		return row{plain, []string{"  " + who, key.in, key.at, orDash(key.waitsFor), strings.Join(notes, "; ")}}
	}
	if p := g.members[0]; len(g.members) == 1 && p.PID != 0 && p.Rank.IsNumber() {
		notes = append(notes, strings.TrimPrefix(fmt.Sprintf("%s, pid %d", p.Host, p.PID), ", "))
	}
	return row{bold, []string{"> " + who, key.in, key.at, orDash(key.waitsFor), strings.Join(notes, "; ")}}
}
