package job

// This file reads the worlds of a job together.

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func (m liveMemory) worlds(pid int) discover.WorldState {
	var state discover.WorldState
	m.readMPI(pid, func(library mpi.Library) {
		state.Name = library.Info().World
		for comm := range library.Communicators() {
			state.Reaches = slices.Concat(state.Reaches, worldsIn(comm.Local), worldsIn(comm.Remote))
		}
	})
	return state
}

func worldsIn(group *mpi.Group) []string {
	if group == nil {
		return nil
	}
	var names []string
	for _, run := range group.Foreign {
		names = append(names, run.World)
	}
	return names
}

func worldsOf(jobs []discover.Job) []discover.Job {
	var worlds []discover.Job
	for _, job := range jobs {
		worlds = append(worlds, job.Worlds()...)
	}
	return worlds
}

func maySpanNodes(world discover.Job) bool { return !world.IsWhollyOnNode() }

// readFunc is one of the ways in which an inspector reads members.
type readFunc func(context.Context, []inspect.Member) (*snapshot.Snapshot, error)

// readAllWorlds reads again if the communicators reach worlds that were left out, and these are found or have ended.
func (s localSource) readAllWorlds(ctx context.Context, read readFunc) (*snapshot.Snapshot, error) {
	taken, err := s.checked(read(ctx, s.members))
	if err != nil || s.job == nil {
		return taken, err
	}
	unread := taken.UnreadWorlds()
	if len(unread) == 0 {
		return taken, nil
	}
	// The scan must follow the reading, or it could be from before a world was spawned.
	finder, err := scanProcesses(s.inspector)
	if err != nil {
		return taken, nil
	}
	whole := finder.Whole(*s.job)
	ended := membersOfEndedWorlds(finder, &whole, unread)
	if len(ended) == 0 && len(whole.Others) <= len(s.job.Others) {
		return taken, nil
	}
	larger := newLiveSource(s.inspector, whole)
	larger.reach = s.reach
	return larger.checked(read(ctx, append(larger.members, ended...)))
}

// membersOfEndedWorlds takes the size of each world that may have ended, by its name.
func membersOfEndedWorlds(finder *discover.Kin, job *discover.Job, sizes map[string]int) []inspect.Member {
	host, _ := os.Hostname()
	var members []inspect.Member
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if !finder.HasEnded(name, job) {
			continue
		}
		_, isLater := launchenv.LauncherOfWorld(name)
		kinship := &snapshot.Kinship{World: name, Kin: append(slices.Clip(job.Ties), job.Namespace), Spawned: isLater}
		for rank := range sizes[name] {
			members = append(members, inspect.Member{
				Open:  func() (target.Target, error) { return nil, target.ErrGone },
				Known: inspect.Identity{HasRank: true, Rank: rank, Host: host, Kinship: kinship},
			})
		}
	}
	return members
}

// withWorlds completes the summary of a job whose ranks are of several worlds.
func withWorlds(summary Summary) Summary {
	byName := map[string]snapshot.World{}
	for _, rank := range summary.Ranks {
		world := rank.World
		world.Size = max(world.Size, byName[world.Name].Size)
		byName[world.Name] = world
	}
	if len(byName) < 2 {
		return summary
	}
	summary.Worlds = slices.SortedFunc(maps.Values(byName), snapshot.World.Compare)
	summary.Size = summary.Worlds[0].Size
	slices.SortStableFunc(summary.Ranks, func(a, b cluster.Rank) int {
		return cmp.Or(a.World.Compare(b.World), cmp.Compare(a.Rank, b.Rank))
	})
	return summary
}
