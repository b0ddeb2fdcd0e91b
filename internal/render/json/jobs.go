package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
)

type jobsDocument struct {
	Schema int             `json:"schema"`
	Jobs   []view.Job      `json:"jobs"`
	Slurm  []view.SlurmJob `json:"slurm_jobs"`
}

// Jobs lists jobs, and Slurm's allocations.
func Jobs(w io.Writer, jobs []view.Job, allocations []view.SlurmJob) error {
	return Write(w, jobsDocument{Schema: Schema, Jobs: orEmpty(jobs), Slurm: orEmpty(allocations)})
}
