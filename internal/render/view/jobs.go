package view

import "github.com/rankscope/rankscope/pkg/mpi"

// Job is one line of the list of jobs. It is also that line's JSON, where nil is null.
type Job struct {
	// PID is what to pass to the other commands. For a job on other nodes it is nil, and Name serves.
	PID       *int         `json:"pid"`
	SlurmStep *string      `json:"slurm_step"`
	Name      *string      `json:"name"`
	User      string       `json:"user"`
	Command   string       `json:"command"`
	Size      *int         `json:"size"`
	Processes []JobProcess `json:"processes"`
	// Worlds is nil unless there are several. Size is then that of the first.
	Worlds []World `json:"worlds,omitzero"`
}

// JobProcess is one of a job's processes.
type JobProcess struct {
	World *int      `json:"world,omitzero"`
	Rank  mpi.Value `json:"rank"`
	PID   int       `json:"pid"`
	Host  string    `json:"host"`
}

// SlurmJob is a running allocation.
type SlurmJob struct {
	ID    string `json:"id"`
	User  string `json:"user"`
	Name  string `json:"name"`
	Nodes string `json:"nodes"`
}
