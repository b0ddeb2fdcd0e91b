package discover

// This file makes one job of the worlds that have spawned each other or are connected.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/base/ties"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// WorldState is what a process's MPI library says of worlds.
type WorldState struct {
	// Name is that of its own, or is empty. Reaches has those of the others in its communicators.
	Name    string
	Reaches []string
}

// Relatives relates the world that a [Job] describes to others.
type Relatives struct {
	// Others are the job's other worlds on this node.
	Others []Job
	// Kinship is nil unless the world is known to be one of several.
	Kinship *snapshot.Kinship
	// Ties are names that the job's worlds may share with others. Seeks are those of them that surely stand for a
	// relative.
	Ties, Seeks []string
	// name is the MPI library's for the world, or is empty.
	name string
}

// Kin is a [Finder] whose jobs have all their worlds.
type Kin struct {
	*Finder
	stateOf func(pid int) WorldState
	// jobs gives all of the node. It reads the memory of their ranks.
	jobs       func() []Job
	anySpawned bool
}

// WithKin takes a function that reads a process's memory.
func (f *Finder) WithKin(stateOf func(pid int) WorldState) *Kin {
	k := &Kin{Finder: f, stateOf: stateOf}
	k.anySpawned = slices.ContainsFunc(f.all, func(p *process) bool { return p.launched && p.place.IsOfSpawnedWorld() })
	k.jobs = sync.OnceValue(func() []Job { return k.joined(slices.Concat(f.Launched(), f.Unlaunched())) })
	return k
}

// Worlds lists the job's first world, which is the job itself, and then the others.
func (j *Job) Worlds() []Job { return append([]Job{*j}, j.Others...) }

// World describes the job's first world.
func (j *Job) World() snapshot.World {
	if j.Kinship == nil {
		return snapshot.World{Name: j.Namespace, Size: j.Size}
	}
	return snapshot.World{Name: cmp.Or(j.Namespace, j.Kinship.World), Spawned: j.Kinship.Spawned, Size: max(j.Size, 1)}
}

func (j *Job) hasLaunchedWorld() bool {
	return slices.ContainsFunc(j.Worlds(), func(world Job) bool { return world.Launched() })
}

// All lists the launched jobs and then the others.
func (k *Kin) All() []Job { return k.jobs() }

// Launched lists the jobs of which a launcher has started some world.
func (k *Kin) Launched() []Job {
	if worlds := k.Finder.Launched(); len(worlds) < 2 && !k.anySpawned {
		return worlds
	}
	return slices.DeleteFunc(slices.Clone(k.jobs()), func(job Job) bool { return !job.hasLaunchedWorld() })
}

// Unlaunched lists the other jobs.
func (k *Kin) Unlaunched() []Job {
	return slices.DeleteFunc(slices.Clone(k.jobs()), func(job Job) bool { return job.hasLaunchedWorld() })
}

// JobOf is [Finder.JobOf] with all worlds. Where no process was spawned it reads no memory, and so leaves out a world
// that is only connected. [Kin.Whole] finds that.
func (k *Kin) JobOf(id int) (Job, error) {
	world, err := k.Finder.JobOf(id)
	several, isAmbiguous := errors.AsType[*AmbiguousError](err)
	switch {
	case err == nil && k.anySpawned:
		return k.Whole(world), nil
	case !isAmbiguous:
		return world, err
	}
	var jobs []Job
	for _, world := range several.Jobs {
		job := k.Whole(world)
		if !slices.ContainsFunc(jobs, func(known Job) bool { return known.FirstPID() == job.FirstPID() }) {
			jobs = append(jobs, job)
		}
	}
	if len(jobs) == 1 {
		return jobs[0], nil
	}
	return Job{}, &AmbiguousError{Reason: fmt.Sprintf("pid %d has started %d jobs", id, len(jobs)), Jobs: jobs}
}

// Whole gives the job of a world, which may be from an earlier scan.
func (k *Kin) Whole(world Job) Job {
	isSame := func(other Job) bool { return other.FirstPID() == world.FirstPID() }
	for _, job := range k.jobs() {
		if job.Kinship != nil && slices.ContainsFunc(job.Worlds(), isSame) {
			job.Beside = world.Beside
			return job
		}
	}
	return world
}

// joined puts each job where its first world was.
func (k *Kin) joined(worlds []Job) []Job {
	var withMPI []*Job
	for i := range worlds {
		// Its name may not tell a library that is linked in.
		if world := &worlds[i]; k.loadsMPI(world.FirstPID()) || world.Launched() && k.anySpawned {
			withMPI = append(withMPI, world)
		}
	}
	for _, world := range withMPI {
		k.readTies(world, len(withMPI) > 1)
	}
	for i := range worlds {
		worlds[i].name = cmp.Or(worlds[i].name, nameByLauncher(&worlds[i], worlds))
	}
	names := make([][]string, len(worlds))
	for i := range worlds {
		world := &worlds[i]
		world.Ties = slices.Concat(world.Ties, world.Seeks, []string{world.name}, k.tiesOfSpawned(world, worlds))
		if hasNamesake(world, worlds) {
			world.Ties = nil
		}
		// Nodes can share /proc, and each must read only its own.
		node := strconv.FormatBool(k.RunsHere(world))
		for _, name := range distinct(world.Ties) {
			names[i] = append(names[i], node+name)
		}
	}
	var jobs []Job
	for _, group := range ties.Groups(names) {
		var kin []Job
		for _, i := range group {
			kin = append(kin, worlds[i])
		}
		jobs = append(jobs, jobOfWorlds(kin))
	}
	return jobs
}

// readTies asks one rank for a world that is alone on its node, since reading all would slow every job down.
func (k *Kin) readTies(world *Job, askAll bool) {
	for _, rank := range world.Ranks {
		state := k.stateOf(rank.PID)
		world.name = cmp.Or(world.name, state.Name)
		world.Seeks = append(world.Seeks, state.Reaches...)
		if !askAll {
			break
		}
	}
	place := world.firstPlace()
	world.Seeks = append(world.Seeks, place.Parent)
	if place.Family == launchenv.Hydra {
		launcher, _ := launchenv.LauncherOfWorld(world.name)
		world.Ties = []string{k.controlPortOf(world.Launcher), launcher}
	}
	if place.Spawned {
		world.Seeks = append(world.Seeks, world.Ties...)
	}
	world.Seeks = distinct(world.Seeks)
}

func distinct(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		return name == ""
	})
}

// ReachesElsewhere reports whether the communicators of a job's first rank have a world that the job lacks.
func (k *Kin) ReachesElsewhere(job *Job) bool {
	if !k.loadsMPI(job.FirstPID()) {
		return false
	}
	own := k.stateOf(job.FirstPID())
	return slices.ContainsFunc(own.Reaches, func(name string) bool {
		return !slices.ContainsFunc(job.Others, func(other Job) bool { return other.name == name })
	})
}

func (j *Job) firstPlace() launchenv.Place { return j.places[j.Ranks[0].Number] }

// nameByLauncher is for a world of Open MPI that is not yet, or no longer, between MPI_Init and MPI_Finalize.
func nameByLauncher(world *Job, all []Job) string {
	if world.firstPlace().Family != launchenv.OpenMPI {
		return ""
	}
	launcher, _, _ := strings.Cut(world.Namespace, "@")
	sibling := world.firstPlace().Parent
	for _, other := range all {
		if strings.HasPrefix(other.Namespace, launcher+"@") {
			sibling = cmp.Or(other.name, sibling)
		}
	}
	return launchenv.NameOfOpenMPIWorld(world.Namespace, sibling)
}

// hasNamesake reports two worlds of one name, as in two copies of a container. That name can tie neither.
func hasNamesake(world *Job, all []Job) bool {
	return world.name != "" && slices.ContainsFunc(all, func(other Job) bool {
		return other.name == world.name && other.FirstPID() != world.FirstPID()
	})
}

// tiesOfSpawned is for a process that no launcher has started. To spawn, it starts one itself.
func (k *Kin) tiesOfSpawned(single *Job, all []Job) []string {
	var names []string
	for i := 0; !single.Launched() && i < len(all); i++ {
		launcher := k.outermostLauncher(&all[i])
		if launcher != nil && launcher.parent == single.FirstPID() && all[i].firstPlace().IsOfSpawnedWorld() {
			names = append(names, all[i].Seeks...)
		}
	}
	return names
}

// outermostLauncher gives the mpirun or mpiexec of a world, or its daemon on this node. It may give nil.
func (f *Finder) outermostLauncher(world *Job) *process {
	launcher := f.byPID[world.Launcher]
	if launcher == nil || !world.launcherIsKnown {
		return nil
	}
	if world.firstPlace().Family != launchenv.Hydra {
		return launcher
	}
	if above := f.byPID[launcher.parent]; above != nil && launchenv.IsCommand(above.program) {
		return above
	}
	return nil
}

// jobOfWorlds orders the worlds as a snapshot does.
func jobOfWorlds(worlds []Job) Job {
	if len(worlds) == 1 && !worlds[0].firstPlace().IsOfSpawnedWorld() {
		return worlds[0]
	}
	var names, sought []string
	for _, world := range worlds {
		names = append(names, world.Ties...)
		sought = append(sought, world.Seeks...)
	}
	names = distinct(names)
	host, _ := os.Hostname()
	for i := range worlds {
		world := &worlds[i]
		world.Kinship = &snapshot.Kinship{
			World:   cmp.Or(world.name, world.Namespace, fmt.Sprintf("%s:%d", host, world.FirstPID())),
			Kin:     names,
			Spawned: world.firstPlace().IsOfSpawnedWorld(),
		}
	}
	slices.SortStableFunc(worlds, func(a, b Job) int { return a.World().Compare(b.World()) })
	job := worlds[0]
	job.Others = worlds[1:]
	job.Ties = names
	job.Seeks = distinct(sought)
	return job
}
