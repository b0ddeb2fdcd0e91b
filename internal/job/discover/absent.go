package discover

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// accountForAbsentRanks records what is known of the ranks that should be on this node and
// were not found. One that it does not record is missing. place is that of any other rank.
//
// Evidence: a rank has exited if its launcher is known and says how many ranks it has here, all of them were started,
// and every process that could be that rank is known to be something else.
func (f *Finder) accountForAbsentRanks(job *Job, place launchenv.Place) {
	for _, p := range f.unexplainedBelowLauncher(job) {
		if p.unreadable {
			job.Unreadable = append(job.Unreadable, Rank{Number: NoRank, PID: p.pid})
		}
	}
	// The variables of a spawned world do not tell its ranks from those of the next.
	if !job.launcherIsKnown || place.Spawned {
		return
	}
	if !f.absentRanksHaveExited(job) {
		f.addLastRank(job, place)
		return
	}
	if isWholeJobOnNode(place) {
		job.Exited = job.absentNumbers()
	} else if place.LocalSize < job.Size {
		job.ExitedUnnumbered = place.LocalSize - len(job.Ranks)
	}
}

func (j *Job) absentNumbers() []int {
	var absent []int
	for number := range j.Size {
		if _, found := j.places[number]; !found {
			absent = append(absent, number)
		}
	}
	return absent
}

// addLastRank finds the only absent rank of a job in the only child that the launcher has started as a rank and
// that shows none, such as a container that is still starting. That has no MPI running, and so gives a stall.
func (f *Finder) addLastRank(job *Job, place launchenv.Place) {
	absent := job.absentNumbers()
	branch := f.unexplainedBelowLauncher(job)
	isForbidden := func(p *process) bool { return p.unreadable && !p.stuck }
	if !isWholeJobOnNode(place) || len(absent) != 1 || len(branch) == 0 || slices.ContainsFunc(branch, isForbidden) {
		return
	}
	child := branch[0]
	isOnlyChild := len(f.subtree(child)) == len(branch)
	runsMPI := func(p *process) bool { return f.mpiUse(p.pid) == InitializedMPI }
	if !isOnlyChild || slices.ContainsFunc(branch, runsMPI) || f.launcherByPipe(child) != job.Launcher {
		return
	}
	job.Unreadable = nil
	place.Rank = absent[0]
	job.places[place.Rank] = place
	job.Ranks = slices.Insert(job.Ranks, place.Rank, Rank{Number: place.Rank, PID: child.pid})
	for _, p := range branch {
		job.pids[p.pid] = true
	}
}

// absentRanksHaveExited looks twice, because one scan can miss a process that forks and exits meanwhile.
func (f *Finder) absentRanksHaveExited(job *Job) bool {
	if !f.allRanksWereStarted(job) || f.mayHaveUnseenRank(job) {
		return false
	}
	later, err := scan(f.system, f.memory)
	return err == nil && !later.mayHaveUnseenRank(job)
}

// Evidence: no rank leaves MPI_Init before all have entered it. That holds only for the world that the
// launcher has described, and not for a program of another MPI, which starts as a world of one.
// Before that, a launcher that idles has started all: it starts one after another, and waits only for a new child.
func (f *Finder) allRanksWereStarted(job *Job) bool {
	family := f.familyByName(f.byPID[job.Launcher])
	anyWillJoin := false
	for _, rank := range job.Ranks {
		state := f.mpiState(rank.PID)
		if state.Use == InitializedMPI {
			return state.Size == 0 || state.Size == job.Size
		}
		anyWillJoin = anyWillJoin || f.willJoinJob(rank.PID, family)
	}
	if f.agentHasStartedAll(job) {
		return true
	}
	return anyWillJoin && family.StartsWithoutPause() && f.system.awaitIdle(job.Launcher)
}

// willJoinJob reports whether a process that is not past MPI_Init will get its world from its launcher.
//
// Evidence: its library is the launcher's own or runs under Slurm, and the variable by which that library finds its
// launcher is still set. A program that unsets it, or a library that speaks another protocol, starts as a world of one.
func (f *Finder) willJoinJob(pid int, launcher launchenv.Family) bool {
	state := f.mpiState(pid)
	suitsLauncher := state.Launcher == launcher || launcher == launchenv.Slurm
	if state.Use != LoadedMPI || state.Launcher == launchenv.NoFamily || !suitsLauncher {
		return false
	}
	variables := f.memory.Variables(pid)
	if state.Launcher == launchenv.OpenMPI || state.LoadsPMIx {
		return variables["PMIX_RANK"] != ""
	}
	return variables["PMI_FD"] != "" || variables["PMI_ID"] != ""
}

// mayHaveUnseenRank reports whether a process that was not found as a rank of the job could be one.
func (f *Finder) mayHaveUnseenRank(job *Job) bool {
	launcher := f.byPID[job.Launcher]
	if launcher == nil || !job.launcherIsKnown {
		return false
	}
	if len(f.unexplainedBelowLauncher(job)) > 0 || f.system.mayHideChildOf(launcher.pid) {
		return true
	}
	others := slices.DeleteFunc(slices.Clone(f.all), func(p *process) bool {
		return p.startTicks < launcher.startTicks || job.pids[p.pid]
	})
	f.prepareRuntimes(others)
	return slices.ContainsFunc(others, func(p *process) bool { return f.mayBeStrayRank(p, job) })
}

// unexplainedBelowLauncher lists the launcher's children that lead to no rank, with all below them.
// Each rank has a child of its own, so nothing that is beside a rank under one child is another rank.
func (f *Finder) unexplainedBelowLauncher(job *Job) []*process {
	launcher := f.byPID[job.Launcher]
	if launcher == nil || job.Launcher == initPID && !job.launcherIsKnown {
		return nil
	}
	// A launcher that has a rank itself hands that down to whatever it starts.
	isRank := func(p *process) bool { return p.launched && p.place != launcher.place }
	var unexplained []*process
	for _, child := range f.children[launcher.pid] {
		if branch := f.subtree(child); !slices.ContainsFunc(branch, isRank) {
			unexplained = append(unexplained, branch...)
		}
	}
	return unexplained
}

// mayBeStrayRank reports whether a process could be a rank that has left the launcher's tree, or was never in it.
func (f *Finder) mayBeStrayRank(p *process, job *Job) bool {
	if p.launched {
		return f.mayBeAbsentRank(p, job)
	}
	// Below a launcher it belongs to one of that one's ranks, unless that launcher is above this job too.
	if launcher := f.nearestLauncher(p); launcher != 0 && !f.isBelow(job.Launcher, launcher) {
		return false
	}
	hasRanksName := slices.ContainsFunc(job.Ranks, func(rank Rank) bool {
		living := f.byPID[rank.PID]
		return living != nil && living.program == p.program
	})
	if p.unreadable {
		mayBeOrphan := p.parent == initPID || f.isBelow(job.Launcher, p.parent)
		return hasRanksName || mayBeOrphan && f.userOf(p.pid) == job.User
	}
	if !hasRanksName && !f.loadsMPI(p.pid) {
		return false
	}
	state := f.mpiState(p.pid)
	return state.Use != NoMPI && (state.Size == 0 || state.Size == job.Size)
}

// mayBeAbsentRank reports whether a process has the variables of a rank that the job lacks, and no other launcher.
func (f *Finder) mayBeAbsentRank(p *process, job *Job) bool {
	_, isFound := job.places[p.place.Rank]
	isOfOtherName := p.place.Namespace != "" && p.place.Namespace != job.Namespace
	isOfOtherSize := p.place.Size != 0 && p.place.Size != job.Size
	if isFound || isOfOtherName || isOfOtherSize {
		return false
	}
	lineage := f.lineageOf(p)
	return !lineage.isKnown || lineage.launcher == job.Launcher && !p.place.Spawned
}

// MayLiveOn reports whether a rank of a job from an earlier scan, whose process has ended since, could
// now be another process. If that one had initialized MPI, only a fork of it can take its place.
func (f *Finder) MayLiveOn(job *Job, rank int, ranMPI bool) bool {
	for _, p := range f.all {
		if !p.launched || !isSameRank(p.place, job.places[rank]) {
			continue
		}
		lineage := f.lineageOf(p)
		isOfOtherJob := lineage.isKnown && job.launcherIsKnown && lineage.launcher != job.Launcher
		if isOfOtherJob && isWholeJobOnNode(p.place) {
			continue
		}
		if !ranMPI || f.mpiUse(p.pid) != NoMPI {
			return true
		}
	}
	return !ranMPI && f.mayHaveUnseenRank(job)
}

// isSameRank passes over what a place lacks that was not read from the rank's own variables.
func isSameRank(a, b launchenv.Place) bool {
	return a.Rank == b.Rank && a.Size == b.Size && a.Namespace == b.Namespace && a.Spawned == b.Spawned
}
