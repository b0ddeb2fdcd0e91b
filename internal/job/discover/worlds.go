package discover

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// worldKey is the same for the processes of one MPI_COMM_WORLD. Several worlds can still share one.
type worldKey struct {
	name string
	// size and spawned count only where the launcher has given the ranks no name.
	size    int
	spawned bool
	// origin counts only where the launcher has no name for the job at all.
	origin int
}

// worlds sorts the processes that have a rank's variables.
//
// Evidence: two are of one world only if they share the launcher's name for it, or the process that has started them.
func (f *Finder) worlds() [][]*process {
	launched := slices.DeleteFunc(slices.Clone(f.all), func(p *process) bool { return !p.launched })
	var worlds [][]*process
	for _, namesakes := range groupBy(launched, f.worldKeyOf) {
		for _, ofOneRun := range f.splitByLauncher(f.preferThisNode(namesakes)) {
			worlds = append(worlds, f.splitSpawned(ofOneRun)...)
		}
	}
	var programs [][]*process
	for _, world := range f.withoutHosts(worlds) {
		programs = append(programs, f.splitPrograms(world)...)
	}
	return programs
}

func groupBy[K comparable](processes []*process, keyOf func(*process) K) [][]*process {
	groups := map[K][]*process{}
	for _, p := range processes {
		key := keyOf(p)
		groups[key] = append(groups[key], p)
	}
	return slices.Collect(maps.Values(groups))
}

func (f *Finder) worldKeyOf(p *process) worldKey {
	if p.place.Namespace != "" {
		return worldKey{name: p.place.Namespace}
	}
	key := worldKey{name: f.nameOfJob(p), size: p.place.Size, spawned: p.place.Spawned}
	if key.name == "" {
		key.origin = f.originOf(p)
	}
	return key
}

// originOf puts a rank by itself if nothing says who started it.
func (f *Finder) originOf(p *process) int {
	lineage := f.lineageOf(p)
	return cmp.Or(lineage.origin, lineage.top.pid)
}

// nameOfJob tells Hydra's jobs apart by where their proxies report to, since their ranks get no
// name. That is also where the proxy of a spawned world reports to, which therefore has none.
func (f *Finder) nameOfJob(p *process) string {
	if p.place.Namespace != "" || p.place.Spawned {
		return p.place.Namespace
	}
	return f.controlPortOf(f.lineageOf(p).launcher)
}

func (f *Finder) controlPortOf(proxy int) string {
	arguments := f.argumentsOf(proxy)
	option := slices.Index(arguments, "--control-port")
	if option < 0 || option+1 == len(arguments) {
		return ""
	}
	return arguments[option+1]
}

// argumentsOf asks only once for each process.
func (f *Finder) argumentsOf(pid int) []string {
	p := f.byPID[pid]
	if p == nil {
		return nil
	}
	if p.arguments == nil {
		p.arguments = f.system.arguments(pid)
	}
	return p.arguments
}

// splitByLauncher parts the jobs that have one name. Open MPI makes its names
// from the host's name and a pid, which are the same in two copies of a container.
func (f *Finder) splitByLauncher(namesakes []*process) [][]*process {
	byOrigin := groupBy(namesakes, f.originOf)
	if len(byOrigin) > 1 && f.areSeveralJobs(namesakes) {
		return byOrigin
	}
	return [][]*process{namesakes}
}

func (f *Finder) areSeveralJobs(namesakes []*process) bool {
	known := slices.DeleteFunc(slices.Clone(namesakes), func(p *process) bool { return !f.lineageOf(p).isKnown })
	if len(known) == 0 {
		running := slices.DeleteFunc(slices.Clone(namesakes), func(p *process) bool {
			return !p.place.ByRANK && f.mpiUse(p.pid) != InitializedMPI
		})
		return f.haveRankTwice(running)
	}
	// The others are orphans. They belong to these launchers, unless they were there first.
	byLauncher := groupBy(known, f.originOf)
	firstStart := f.byPID[f.originOf(known[0])].startTicks
	for _, ranks := range byLauncher {
		firstStart = min(firstStart, f.byPID[f.originOf(ranks[0])].startTicks)
	}
	if slices.ContainsFunc(namesakes, func(p *process) bool { return p.startTicks < firstStart }) {
		return true
	}
	hasWholeJob := func(p *process) bool { return isWholeJobOnNode(p.place) }
	return len(byLauncher) > 1 && (slices.ContainsFunc(known, hasWholeJob) || f.haveRankTwice(known))
}

// isWholeJobOnNode reports whether one launcher's daemon has started all ranks.
func isWholeJobOnNode(place launchenv.Place) bool {
	return place.Size > 0 && place.LocalSize == place.Size
}

// haveRankTwice reports whether two processes of different origins have one rank.
func (f *Finder) haveRankTwice(processes []*process) bool {
	originOfRank := map[int]int{}
	for _, p := range processes {
		origin := f.originOf(p)
		if cmp.Or(originOfRank[p.place.Rank], origin) != origin {
			return true
		}
		originOfRank[p.place.Rank] = origin
	}
	return false
}

// splitSpawned parts the worlds of one size that a proxy of Hydra has started, which have the same
// variables. It starts one world after another, and the ranks of each in their order.
func (f *Finder) splitSpawned(processes []*process) [][]*process {
	if !f.mayBeSeveralWorlds(processes) {
		return [][]*process{processes}
	}
	topOf := func(p *process) *process { return f.lineageOf(p).top }
	ranks := groupBy(processes, topOf)
	slices.SortFunc(ranks, func(a, b []*process) int {
		first, second := topOf(a[0]), topOf(b[0])
		return cmp.Or(cmp.Compare(first.startTicks, second.startTicks), cmp.Compare(first.pid, second.pid))
	})
	var worlds [][]*process
	for i, rank := range ranks {
		if i == 0 || rank[0].place.Rank <= ranks[i-1][0].place.Rank {
			worlds = append(worlds, nil)
		}
		last := len(worlds) - 1
		worlds[last] = append(worlds[last], rank...)
	}
	return worlds
}

// mayBeSeveralWorlds holds for spawned ranks, and if two children of a proxy of Hydra have one rank.
func (f *Finder) mayBeSeveralWorlds(processes []*process) bool {
	topOfRank := map[int]*process{}
	for _, p := range processes {
		lineage := f.lineageOf(p)
		if p.place.Spawned {
			return true
		}
		isChildOfProxy := p.place.Family == launchenv.Hydra && lineage.isKnown && lineage.top.parent == lineage.launcher
		if !isChildOfProxy {
			continue
		}
		if cmp.Or(topOfRank[p.place.Rank], lineage.top) != lineage.top {
			return true
		}
		topOfRank[p.place.Rank] = lineage.top
	}
	return false
}
