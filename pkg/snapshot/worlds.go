package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/base/ties"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Kinship relates a process's world, which is its MPI_COMM_WORLD, to the others of a job that has spawned or connected.
type Kinship struct {
	// World is the world's [mpi.Info.World] or, if none of its processes shows that, any name of its own.
	World string
	// Kin are names that the world shares with others of the job, such as theirs and their launcher's.
	Kin     []string
	Spawned bool
}

// World is one MPI_COMM_WORLD of a job.
type World struct {
	// Name is its launcher's name for it, or else its MPI library's.
	Name    string
	Spawned bool
	Size    int
}

// Compare gives the order in which worlds are numbered: the spawned ones last, as their launcher has counted them.
func (w World) Compare(other World) int {
	switch {
	case w.Spawned == other.Spawned:
		return rankset.CompareNames(w.Name, other.Name)
	case w.Spawned:
		return 1
	default:
		return -1
	}
}

// Worlds lists those of the last pass by their numbers. It is nil for a job of one world.
func (s *Snapshot) Worlds() []World {
	table := findWorlds(s.Latest(), s.Groups)
	if table == nil {
		return nil
	}
	worlds := make([]World, len(table.list))
	for i, found := range table.list {
		worlds[i] = found.World
	}
	return worlds
}

// worldTable has the worlds of one pass, of which there are several.
type worldTable struct {
	list []*foundWorld
	// byKey is by [Process.worldKey], and byName by [Process.worldName]. Two worlds of one name have nil there.
	byKey, byName map[string]*foundWorld
}

type foundWorld struct {
	World
	number int
	// ownName is its library's name for it, or is empty.
	ownName string
	// ties are the names that it may share with other worlds.
	ties map[string]bool
}

// worldName is the one by which other worlds know that of the process. It may be empty.
func (p *Process) worldName() string {
	switch {
	case p.MPI != nil && p.MPI.Info.World != "":
		return p.MPI.Info.World
	case p.Kinship != nil:
		return p.Kinship.World
	default:
		return ""
	}
}

// worldKey prefers the launcher's name, which a process has before MPI_Init too.
func (p *Process) worldKey() string { return cmp.Or(p.Job, p.worldName()) }

// findWorlds gives nil unless the processes are of several worlds.
func findWorlds(processes []Process, groups []mpi.Group) *worldTable {
	if !mayHaveWorlds(processes, groups) {
		return nil
	}
	t := &worldTable{byKey: map[string]*foundWorld{}, byName: map[string]*foundWorld{}}
	for i := range processes {
		t.add(&processes[i], groups)
	}
	// Nothing says of which world these are.
	delete(t.byKey, "")
	delete(t.byName, "")
	hasRank := func(p Process) bool { return p.Rank.IsNumber() && t.of(&p) != nil }
	if len(t.byKey) < 2 || !slices.ContainsFunc(processes, hasRank) {
		return nil
	}
	t.list = slices.SortedFunc(maps.Values(t.byKey), func(a, b *foundWorld) int { return a.Compare(b.World) })
	for number, world := range t.list {
		world.number = number
	}
	return t
}

func mayHaveWorlds(processes []Process, groups []mpi.Group) bool {
	for i := range processes {
		if processes[i].Kinship != nil {
			return true
		}
	}
	return slices.ContainsFunc(groups, func(group mpi.Group) bool { return len(group.Foreign) > 0 })
}

func (t *worldTable) add(p *Process, groups []mpi.Group) {
	key := p.worldKey()
	world := t.byKey[key]
	if world == nil {
		world = &foundWorld{World: World{Name: key}, ties: map[string]bool{key: true}}
		t.byKey[key] = world
	}
	name := p.worldName()
	if namesake, isTaken := t.byName[name]; !isTaken {
		t.byName[name] = world
	} else if namesake != world {
		t.byName[name] = nil
	}
	world.ownName = cmp.Or(world.ownName, name)
	world.Size = max(world.Size, p.leastWorldSize())
	world.ties[name] = true
	if p.Kinship != nil {
		world.Spawned = world.Spawned || p.Kinship.Spawned
		for _, kin := range p.Kinship.Kin {
			world.ties[kin] = true
		}
	}
	for run := range p.foreignRuns(groups) {
		world.ties[run.World] = true
	}
}

func (p *Process) leastWorldSize() int {
	if !p.Rank.IsNumber() {
		return p.JobSize
	}
	_, rank := SplitRank(p.Rank)
	return max(p.JobSize, int(rank)+1)
}

// foreignRuns ranges over the members of other worlds in the process's communicators.
func (p *Process) foreignRuns(groups []mpi.Group) func(func(mpi.ForeignRun) bool) {
	return func(yield func(mpi.ForeignRun) bool) {
		comms := p.Communicators()
		for i := range comms {
			runs := slices.Concat(foreignIn(groups, comms[i].Local), foreignIn(groups, comms[i].Remote))
			if slices.ContainsFunc(runs, func(run mpi.ForeignRun) bool { return !yield(run) }) {
				return
			}
		}
	}
}

func foreignIn(groups []mpi.Group, index int) []mpi.ForeignRun {
	if !isIndex(index, groups) {
		return nil
	}
	return groups[index].Foreign
}

// of gives nil for a process of no known world. One of an earlier pass may have had another key.
func (t *worldTable) of(p *Process) *foundWorld {
	return cmp.Or(t.byKey[p.worldKey()], t.byName[p.worldName()])
}

// areOneJob reports whether each world is tied to the others.
func (t *worldTable) areOneJob() bool {
	names := make([][]string, len(t.list))
	for i, world := range t.list {
		names[i] = slices.Collect(maps.Keys(world.ties))
	}
	return len(ties.Groups(names)) == 1
}

// split keeps the order of the processes within each world. It leaves out those of no known world.
func (t *worldTable) split(processes []Process) [][]Process {
	parts := make([][]Process, len(t.list))
	for i := range processes {
		if world := t.of(&processes[i]); world != nil {
			parts[world.number] = append(parts[world.number], processes[i])
		}
	}
	return parts
}

// checkWorlds is checkOneJob for processes that may be of several worlds.
func checkWorlds(sorted []Process, groups []mpi.Group) error {
	table := findWorlds(sorted, groups)
	if table == nil || !table.areOneJob() {
		return cmp.Or(checkOneJob(sorted), table.refusal())
	}
	total := 0
	for i, part := range table.split(sorted) {
		total += table.list[i].Size
		if err := checkOneJob(part); err != nil {
			return err
		}
	}
	if total > MaxRanks {
		return errTooManyRanks
	}
	return nil
}

// refusal is for worlds that nothing ties, whose ranks happen to fit together. It is nil for one world.
func (t *worldTable) refusal() error {
	if t == nil {
		return nil
	}
	return errUntiedWorlds
}

// UnreadWorlds gives the names of the worlds that communicators reach, and of which the last pass has no process.
// With each goes the least size that it can have.
func (s *Snapshot) UnreadWorlds() map[string]int {
	sizes := map[string]int{}
	processes := s.Latest()
	if !mayHaveWorlds(processes, s.Groups) {
		return sizes
	}
	for i := range processes {
		for run := range processes[i].foreignRuns(s.Groups) {
			last := run.Rank + (run.Count-1)*run.Stride
			sizes[run.World] = max(sizes[run.World], run.Rank+1, last+1)
		}
	}
	for i := range processes {
		delete(sizes, processes[i].worldName())
	}
	return sizes
}
