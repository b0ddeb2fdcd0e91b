package render

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Job is one line of the list of jobs.
type Job struct {
	// PID is what to pass to the other commands. For a job on other nodes it is nil, and Name serves.
	PID       *int         `json:"pid"`
	SlurmStep *string      `json:"slurm_step"`
	Name      *string      `json:"name"`
	User      string       `json:"user"`
	Command   string       `json:"command"`
	Size      *int         `json:"size"`
	Processes []JobProcess `json:"processes"`
}

// JobProcess is one of a job's processes.
type JobProcess struct {
	Rank mpi.Value `json:"rank"`
	PID  int       `json:"pid"`
	Host string    `json:"host"`
}

// SlurmJob is a running allocation.
type SlurmJob struct {
	ID    string `json:"id"`
	User  string `json:"user"`
	Name  string `json:"name"`
	Nodes string `json:"nodes"`
}

// JobsJSON lists jobs for a program.
func JobsJSON(w io.Writer, jobs []Job, allocations []SlurmJob) error {
	return JSON(w, struct {
		Schema int        `json:"schema"`
		Jobs   []Job      `json:"jobs"`
		Slurm  []SlurmJob `json:"slurm_jobs"`
	}{Schema, list(jobs), list(allocations)})
}

// sizes gives how many ranks a job has, and which were found.
func (job *Job) sizes() (size, found string) {
	size, found = "-", "-"
	if job.Size != nil {
		size = strconv.Itoa(*job.Size)
	}
	var ranks []int
	for _, process := range job.Processes {
		if process.Rank.IsNumber() {
			ranks = append(ranks, int(process.Rank))
		}
	}
	if len(ranks) > 0 {
		found = rankset.Brief(ranks)
	}
	return size, found
}

// JobsText lists this node's jobs, and Slurm's, for a person.
func JobsText(w io.Writer, jobs []Job, allocations []SlurmJob, o Options) error {
	p := newPage(w, o)
	var rows, slurmRows []row
	for _, job := range jobs {
		size, here := job.sizes()
		rows = append(rows, row{cells: []string{strconv.Itoa(*job.PID), job.User, size, here, job.Command}})
	}
	for _, job := range allocations {
		slurmRows = append(slurmRows, row{cells: []string{job.ID, job.User, job.Nodes, job.Name}})
	}
	if len(rows) > 0 {
		p.table([]string{"PID", "USER", "RANKS", "HERE", "COMMAND"}, rows)
	} else if len(slurmRows) == 0 {
		p.line(plain, "No MPI or OpenMP job that you can read is running on this node.")
	}
	if len(slurmRows) > 0 {
		if len(rows) > 0 {
			p.raw("")
		}
		p.table([]string{"SLURM", "USER", "NODES", "NAME"}, slurmRows)
	}
	return p.done()
}

// RemoteJobsText lists the jobs on other nodes for a person.
func RemoteJobsText(w io.Writer, jobs []Job, o Options) error {
	p := newPage(w, o)
	if len(jobs) == 0 {
		p.line(plain, "No MPI or OpenMP job that you can read is running on those nodes.")
		return p.done()
	}
	var rows []row
	for _, job := range jobs {
		size, found := job.sizes()
		step, hosts := "-", map[string]bool{}
		if job.SlurmStep != nil {
			step = *job.SlurmStep
		}
		for _, process := range job.Processes {
			hosts[process.Host] = true
		}
		rows = append(rows, row{cells: []string{*job.Name, step, job.User, size, found, strconv.Itoa(len(hosts)), job.Command}})
	}
	p.table([]string{"JOB", "SLURM", "USER", "RANKS", "FOUND", "NODES", "COMMAND"}, rows)
	return p.done()
}
