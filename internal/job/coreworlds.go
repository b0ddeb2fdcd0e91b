package job

// This file joins the cores of worlds that have spawned each other or are connected.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/base/ties"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// world is the name that the core's MPI library has for its own, or is empty.
func (d coreDump) world() string {
	if d.MPI == nil {
		return ""
	}
	return d.MPI.Info.World
}

// seeks gives the names of the worlds that the core's belongs with.
func (d coreDump) seeks() []string {
	names := append(slices.Collect(maps.Keys(d.snapshot.UnreadWorlds())), d.parentWorld)
	if d.spawned {
		names = append(names, d.launcher())
	}
	return names
}

func (d coreDump) launcher() string {
	launcher, _ := launchenv.LauncherOfWorld(d.world())
	return launcher
}

// joinWorlds makes one job of those that are worlds of one.
func joinWorlds(jobs [][]coreDump) [][]coreDump {
	names := make([][]string, len(jobs))
	var sought []string
	for i, job := range jobs {
		for _, dump := range job {
			names[i] = slices.Concat(names[i], dump.seeks(), []string{dump.world(), dump.launcher()})
			sought = append(sought, dump.seeks()...)
		}
	}
	var joined [][]coreDump
	for _, group := range ties.Groups(ties.Among(names, sought)) {
		var job []coreDump
		for _, i := range group {
			job = append(job, jobs[i]...)
		}
		joined = append(joined, job)
	}
	return joined
}

// relateWorlds tells the snapshots what only the cores' variables show. It refuses a spawned world beside another if
// one of them has no name, because their ranks can fit together.
func relateWorlds(dumps []coreDump) error {
	spawned := slices.IndexFunc(dumps, func(d coreDump) bool { return d.spawned || d.parentWorld != "" })
	if spawned < 0 {
		return nil
	}
	isNameless := func(d coreDump) bool { return d.Job == "" && d.world() == "" }
	for _, dump := range dumps {
		first := dumps[spawned]
		lacksName := isNameless(dump) || isNameless(first)
		if dump.spawned != first.spawned && lacksName && !dump.isCutShort() && !first.isCutShort() {
			return fmt.Errorf("%w: only one of %s and %s was started by MPI_Comm_spawn. Give one world at a time",
				snapshot.ErrDifferentJobs, first.path, dump.path)
		}
		dump.Kinship = &snapshot.Kinship{
			World:   dump.world(),
			Kin:     []string{dump.parentWorld},
			Spawned: dump.spawned || dump.parentWorld != "",
		}
		if first.spawned {
			dump.Kinship.Kin = []string{dump.launcher()}
		}
	}
	return nil
}
