package job

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// chooseJobOfCores takes from a folder's cores the job with the most, or on a tie the latest.
// An MPI job comes before any other. It warns of the files that it leaves out.
func chooseJobOfCores(dumps []coreDump, observer Observer) []coreDump {
	slices.SortStableFunc(dumps, func(a, b coreDump) int { return b.written.Compare(a.written) })
	jobs := joinWorlds(groupCoresByJob(dumps))
	mpiJobs := slices.DeleteFunc(slices.Clone(jobs), func(job []coreDump) bool {
		return job[0].JobSize == 0 && job[0].MPI == nil
	})
	if len(mpiJobs) > 0 {
		jobs = mpiJobs
	}
	chosen := slices.MaxFunc(jobs, func(a, b []coreDump) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), a[0].written.Compare(b[0].written))
	})
	if leftOut := pathsLeftOut(dumps, chosen); len(leftOut) > 0 {
		observer.Warn(fmt.Sprintf("left out as copies, or as cores of another job or run: %s. "+
			"This is the job of %s, written %s. To read another, name its files",
			brief.Files(leftOut), chosen[0].path, chosen[0].written.Format(time.DateTime)))
	}
	return chosen
}

func pathsLeftOut(all, chosen []coreDump) []string {
	isChosen := map[string]bool{}
	for _, dump := range chosen {
		isChosen[dump.path] = true
	}
	var paths []string
	for _, dump := range all {
		if !isChosen[dump.path] {
			paths = append(paths, dump.path)
		}
	}
	slices.Sort(paths)
	return paths
}

// coreJobKey is the same for the cores of one job.
type coreJobKey struct {
	// name and size are those that a launcher has given its ranks.
	name string
	size int
	// spawned tells a world of MPI_Comm_spawn from its parent, where neither has a name.
	spawned bool
	// command is set for processes without a rank.
	command string
	// rootPID is the process that the job's others descend from. It is set only where the rest is not enough.
	rootPID int
}

// groupCoresByJob takes cores with the latest first, and keeps that order within each job.
// It drops copies, and the cores of ranks' wrapper scripts.
func groupCoresByJob(dumps []coreDump) [][]coreDump {
	byCommand := jobKeysByCommand(dumps)
	dumps = withoutWrappers(dumps, jobKeysOf(dumps, byCommand))
	keys := jobKeysOf(dumps, byCommand)
	separateRuns(dumps, keys)

	type processKey struct {
		job  coreJobKey
		pid  int
		rank mpi.Value
	}
	var jobs [][]coreDump
	indexOf := map[coreJobKey]int{}
	seen := map[processKey]bool{}
	for i, dump := range dumps {
		key := keys[i]
		process := processKey{job: key, pid: dump.PID, rank: max(dump.Rank, 0)}
		if seen[process] {
			continue
		}
		seen[process] = true
		index, known := indexOf[key]
		if !known {
			index = len(jobs)
			indexOf[key] = index
			jobs = append(jobs, nil)
		}
		jobs[index] = append(jobs[index], dump)
	}
	return jobs
}

// jobKeysByCommand gives the latest launched job of each program. A job with a name comes before one without.
func jobKeysByCommand(dumps []coreDump) map[string]coreJobKey {
	keys := map[string]coreJobKey{}
	for _, dump := range slices.Backward(dumps) {
		wouldLoseName := dump.Job == "" && keys[dump.Command].name != ""
		if dump.JobSize > 0 && !wouldLoseName {
			keys[dump.Command] = dump.launchedJobKey()
		}
	}
	return keys
}

// jobKeysOf gives a key for each core.
func jobKeysOf(dumps []coreDump, byCommand map[string]coreJobKey) []coreJobKey {
	keys := make([]coreJobKey, len(dumps))
	for i, dump := range dumps {
		switch {
		case dump.isCutShort():
			// It has lost its environment, and belongs to a whole core of the same program.
			keys[i] = byCommand[dump.Command]
		case dump.Rank.IsNumber():
			keys[i] = dump.launchedJobKey()
		case dump.isForkOfOneOf(dumps):
			// Processes without a rank belong together only as parent and child.
			keys[i] = coreJobKey{command: dump.Command, rootPID: dump.parentPID}
		default:
			keys[i] = coreJobKey{command: dump.Command, rootPID: dump.PID}
		}
	}
	return keys
}

func (d coreDump) launchedJobKey() coreJobKey {
	key := coreJobKey{name: d.Job, size: d.JobSize, spawned: d.spawned}
	if d.spawned || len(d.snapshot.UnreadWorlds()) > 0 && d.JobSize == 1 {
		key.name = cmp.Or(d.Job, d.world())
	}
	return key
}

func (d coreDump) isCutShort() bool {
	mpiIsIncomplete := d.MPI != nil && d.MPI.State != snapshot.Complete
	return mpiIsIncomplete && (d.Job == "" || d.JobSize == 0)
}

func (d coreDump) isForkOfOneOf(dumps []coreDump) bool {
	return slices.ContainsFunc(dumps, func(other coreDump) bool {
		return other.PID == d.parentPID && other.Command == d.Command
	})
}

// withoutWrappers drops the cores that have a rank and no MPI, in a job where others have MPI.
func withoutWrappers(dumps []coreDump, keys []coreJobKey) []coreDump {
	hasMPI := map[coreJobKey]bool{}
	for i, dump := range dumps {
		if dump.MPI != nil {
			hasMPI[keys[i]] = true
		}
	}
	var kept []coreDump
	for i, dump := range dumps {
		isWrapper := dump.MPI == nil && dump.Rank.IsNumber() && hasMPI[keys[i]]
		if !isWrapper {
			kept = append(kept, dump)
		}
	}
	return kept
}

// separateRuns adds the parent to the keys of a job in which two processes have the
// same rank. Hydra leaves no name of the job in its ranks, so only that tells its runs apart.
func separateRuns(dumps []coreDump, keys []coreJobKey) {
	type rankKey struct {
		job  coreJobKey
		rank mpi.Value
	}
	pidOf := map[rankKey]int{}
	hasRankTwice := map[coreJobKey]bool{}
	for i, dump := range dumps {
		if !dump.Rank.IsNumber() {
			continue
		}
		rank := rankKey{job: keys[i], rank: dump.Rank}
		if earlier := pidOf[rank]; earlier != 0 && earlier != dump.PID {
			hasRankTwice[keys[i]] = true
		}
		pidOf[rank] = dump.PID
	}
	for i, dump := range dumps {
		if hasRankTwice[keys[i]] {
			keys[i].rootPID = dump.parentPID
		}
	}
}
