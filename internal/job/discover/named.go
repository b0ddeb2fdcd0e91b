package discover

import "slices"

// jobReading gives the job to read for a process that has the variables of one of a job's ranks.
// A rank, and a shell above it, stand for that job. Any other process is read too, or by itself.
func (f *Finder) jobReading(pid int, job Job) Job {
	isRank := slices.ContainsFunc(job.Ranks, func(rank Rank) bool { return rank.PID == pid })
	isWrapper := slices.ContainsFunc(job.Ranks, func(rank Rank) bool { return f.isBelow(rank.PID, pid) })
	if isRank || isWrapper && f.isShell(pid) {
		return job
	}
	if !isWrapper && f.isProgramOfItsOwn(pid, &job) {
		return Job{Size: 1, User: f.userOf(pid), Ranks: []Rank{{Number: 0, PID: pid}}, Origin: job.Origin}
	}
	job.Beside = []int{pid}
	return job
}

// isProgramOfItsOwn holds for another MPI program than the rank's, and for another command of an interactive task.
func (f *Finder) isProgramOfItsOwn(pid int, job *Job) bool {
	isAbove := func(rank Rank) bool { return f.isBelow(pid, rank.PID) }
	isSameProgram := func(rank Rank) bool { return f.sameProgram(pid, rank.PID) }
	if f.mpiUse(pid) == InitializedMPI && !slices.ContainsFunc(job.Ranks, isSameProgram) {
		return true
	}
	return max(job.Size, len(job.Ranks)) == 1 && !slices.ContainsFunc(job.Ranks, isAbove)
}
