package cluster

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Both ends are the same binary, so these types are no promise.

// Work is what a node does with the job, beyond listing it.
type Work string

// The kinds of work. Those that give a snapshot are named after the Inspector's methods.
const (
	List      Work = "list"
	Look      Work = "look"
	LookAgain Work = "look-again"
	Capture   Work = "capture"
	Layouts   Work = "layouts"
)

// Request is one visit to a node.
type Request struct {
	Work Work
	// Job is the key of the job to read. Without it, a node reads its only candidate, if it has just one.
	Job string
	// SlurmJob, if not empty, limits the candidates to one allocation.
	SlurmJob string
	Options  inspect.Options
	// Patience is how long the answer is of use.
	Patience time.Duration
}

// Reply is a node's answer.
type Reply struct {
	Jobs []Job
	// Read is the key of the job that the rest is about, or empty.
	Read     string
	Snapshot []byte
	Layouts  []layout.Table
	Problem  string
}

// Job is the part of a job on one node, or all parts together.
type Job struct {
	// Key is the same on each node.
	Key            string
	SlurmJob, Step string
	// Run is the mark of the watchdog that started it.
	Run           string
	User, Command string
	Size          int
	Ranks         []Rank
	// Ended counts the ranks that are proven to have ended, where their numbers are not known.
	Ended int
	// Claim is higher for a job that is more likely the one that the user means.
	Claim int
}

// Rank is one process of a job.
type Rank struct {
	Rank mpi.Value
	PID  int
	Host string
}

// Candidates returns the jobs of an allocation, or of any if it is empty, that have the highest claim.
func Candidates(jobs []Job, slurmJob string) (best []Job) {
	for _, job := range jobs {
		switch {
		case slurmJob != "" && job.SlurmJob != slurmJob:
		case len(best) == 0 || job.Claim > best[0].Claim:
			best = []Job{job}
		case job.Claim == best[0].Claim:
			best = append(best, job)
		}
	}
	return best
}

// word packs a request into one that no shell acts on.
func (r Request) word() (string, error) {
	var packed bytes.Buffer
	compressor, _ := flate.NewWriter(&packed, flate.BestCompression)
	if err := json.NewEncoder(compressor).Encode(r); err != nil {
		return "", err
	}
	err := compressor.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

// Serve answers the request in a command line that a [Cluster] has made. It gives
// up when its input ends, which is all that it sees of an interrupt far away.
func Serve(ctx context.Context, args []string, in io.Reader, out io.Writer, answer func(context.Context, Request) Reply) error {
	var request Request
	if err := json.NewDecoder(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(args[2])))).Decode(&request); err != nil {
		return fmt.Errorf("the request cannot be read: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, request.Patience)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()
	// The work can be stuck in the kernel. Leaving it behind is safe: a tracer's end releases its targets.
	done := make(chan error, 1)
	go func() {
		text, err := json.Marshal(answer(ctx, request))
		if err == nil {
			err = send(out, args[0], args[1], text)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
