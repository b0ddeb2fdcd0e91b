package text

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/render/view"
)

// Jobs lists this node's jobs, and Slurm's.
func Jobs(w io.Writer, jobs []view.Job, allocations []view.SlurmJob, o view.Options) error {
	p := newPage(w, o)
	if len(jobs) == 0 && len(allocations) == 0 {
		p.line(view.Plain, "No MPI or OpenMP job that you can read is running on this node.")
	}
	if len(jobs) > 0 {
		p.localJobs(jobs)
	}
	if len(jobs) > 0 && len(allocations) > 0 {
		p.blankLine()
	}
	if len(allocations) > 0 {
		p.slurmJobs(allocations)
	}
	return p.flush()
}

func (p *page) localJobs(jobs []view.Job) {
	rows := make([]view.Row, len(jobs))
	for i, job := range jobs {
		rows[i] = view.PlainRow(strconv.Itoa(*job.PID), job.User, jobSize(job), foundRanks(job), job.Command)
	}
	p.table([]string{"PID", "USER", "RANKS", "HERE", "COMMAND"}, rows)
}

func (p *page) slurmJobs(allocations []view.SlurmJob) {
	rows := make([]view.Row, len(allocations))
	for i, job := range allocations {
		rows[i] = view.PlainRow(job.ID, job.User, job.Nodes, job.Name)
	}
	p.table([]string{"SLURM", "USER", "NODES", "NAME"}, rows)
}

// RemoteJobs lists the jobs on other nodes.
func RemoteJobs(w io.Writer, jobs []view.Job, o view.Options) error {
	p := newPage(w, o)
	if len(jobs) == 0 {
		p.line(view.Plain, "No MPI or OpenMP job that you can read is running on those nodes.")
		return p.flush()
	}
	rows := make([]view.Row, len(jobs))
	for i, job := range jobs {
		step := view.Dash
		if job.SlurmStep != nil {
			step = *job.SlurmStep
		}
		nodes := strconv.Itoa(countHosts(job))
		rows[i] = view.PlainRow(*job.Name, step, job.User, jobSize(job), foundRanks(job), nodes, job.Command)
	}
	p.table([]string{"JOB", "SLURM", "USER", "RANKS", "FOUND", "NODES", "COMMAND"}, rows)
	return p.flush()
}

func jobSize(job view.Job) string {
	if job.Worlds != nil {
		total := 0
		for _, world := range job.Worlds {
			total += world.Size
		}
		return strconv.Itoa(total)
	}
	if job.Size == nil {
		return view.Dash
	}
	return strconv.Itoa(*job.Size)
}

func foundRanks(job view.Job) string {
	var ranks []int
	for _, process := range job.Processes {
		switch {
		case !process.Rank.IsNumber():
		case process.World != nil:
			ranks = append(ranks, rankset.Unite(*process.World, int(process.Rank)))
		default:
			ranks = append(ranks, int(process.Rank))
		}
	}
	if len(ranks) == 0 {
		return view.Dash
	}
	return rankset.Listed(ranks)
}

func countHosts(job view.Job) int {
	hosts := map[string]bool{}
	for _, process := range job.Processes {
		hosts[process.Host] = true
	}
	return len(hosts)
}
