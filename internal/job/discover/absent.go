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
	if !job.launcherIsKnown || place.Spawned || !f.allRanksWereStarted(job) || f.mayHaveUnseenRank(job) {
		return
	}
	if place.LocalSize < job.Size {
		job.ExitedUnnumbered = place.LocalSize - len(job.Ranks)
		return
	}
	if !isWholeJobOnNode(place) {
		return
	}
	for number := range job.Size {
		if _, found := job.places[number]; !found {
			job.Exited = append(job.Exited, number)
		}
	}
}

// Evidence: no rank leaves MPI_Init before all have entered it. That holds only for the world that the
// launcher has described, and not for a program of another MPI, which starts as a world of one.
func (f *Finder) allRanksWereStarted(job *Job) bool {
	for _, rank := range job.Ranks {
		state := f.mpiState(rank.PID)
		if state.Use == InitializedMPI {
			return state.Size == 0 || state.Size == job.Size
		}
	}
	return false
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
	mayBeRank := func(p *process) bool {
		return p.startTicks >= launcher.startTicks && !job.pids[p.pid] && f.mayBeStrayRank(p, job)
	}
	return slices.ContainsFunc(f.all, mayBeRank)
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
		return hasRanksName || p.parent == initPID && f.userOf(p.pid) == job.User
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
		if !p.launched || p.place != job.places[rank] {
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
