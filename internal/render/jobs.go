package render

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Job is one line of the list of jobs.
type Job struct {
	// PID is what to pass to the other commands.
	PID       int          `json:"pid"`
	Name      *string      `json:"name"`
	User      string       `json:"user"`
	Command   string       `json:"command"`
	Size      *int         `json:"size"`
	Processes []JobProcess `json:"processes"`
}

// JobProcess is one of a job's processes on this node.
type JobProcess struct {
	Rank mpi.Value `json:"rank"`
	PID  int       `json:"pid"`
	Host string    `json:"host"`
}

// JobsJSON lists jobs for a program.
func JobsJSON(w io.Writer, jobs []Job) error {
	return JSON(w, struct {
		Schema int   `json:"schema"`
		Jobs   []Job `json:"jobs"`
	}{Schema, list(jobs)})
}

// JobsText lists jobs for a person.
func JobsText(w io.Writer, jobs []Job, o Options) error {
	p := newPage(w, o)
	if len(jobs) == 0 {
		p.line(plain, "No MPI or OpenMP job that you can read is running on this node.")
		return p.done()
	}
	var rows []row
	for _, job := range jobs {
		size, here := "-", "-"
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
			here = rankset.Brief(ranks)
		}
		rows = append(rows, row{cells: []string{strconv.Itoa(job.PID), job.User, size, here, job.Command}})
	}
	p.table([]string{"PID", "USER", "RANKS", "HERE", "COMMAND"}, rows)
	return p.done()
}
