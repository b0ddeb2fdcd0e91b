package cluster

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Both ends are the same binary, so these types are no promise.

// Work is what a node does with the job, beyond listing it.
type Work string

// The kinds of work.
const (
	ListJobs Work = "list"
	// ReadPass is [inspect.Inspector.Look].
	ReadPass Work = "pass"
	// ReadNextPass is [inspect.Inspector.LookAgain].
	ReadNextPass Work = "next-pass"
	// Capture is [inspect.Inspector.Capture].
	Capture     Work = "capture"
	ReadLayouts Work = "layouts"
	// Profile samples as the request's [Sampling] says.
	Profile Work = "profile"
)

// Sampling says for how long to take passes, and the mean time between them.
type Sampling struct {
	Duration, Interval time.Duration
}

// Request is what an agent is asked to do.
type Request struct {
	// Serial tells the answers of one agent apart.
	Serial int
	// Nodes, if not nil, has the only agents of a link that are meant.
	Nodes []string
	// Stay has the agent wait for more requests.
	Stay bool

	Work Work
	// JobKey names the job to read. Without it, a node reads its only candidate, if it has just one.
	JobKey string
	// PartKeys are further keys of that job, whose worlds have their own.
	PartKeys []string
	// SlurmJobs, if not empty, limits the candidates to one allocation, which has these ids.
	SlurmJobs []string
	Options   inspect.Options
	Sampling  Sampling
	// Timeout is how long the answer is of use.
	Timeout time.Duration
}

// Reply is an agent's answer.
type Reply struct {
	Jobs []Job
	// JobKey names the job that the other fields are about. It is empty if none was read.
	JobKey   string
	Snapshot []byte
	Layouts  []layout.Table
	Problem  string
	// Failure, if not empty, says why there is nothing else.
	Failure string
}

func (r *Reply) lists(jobKey string) bool {
	return slices.ContainsFunc(r.Jobs, func(part Job) bool { return part.Key == jobKey })
}

// encodeRequest packs a request into one word that no shell acts on.
func encodeRequest(request Request) (string, error) {
	var packed bytes.Buffer
	compressor, err := flate.NewWriter(&packed, flate.BestCompression)
	if err != nil {
		return "", err
	}
	if err := json.NewEncoder(compressor).Encode(request); err != nil {
		return "", err
	}
	if err := compressor.Close(); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes()), nil
}

func decodeRequest(word string) (Request, error) {
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(word))
	var request Request
	if err := json.NewDecoder(flate.NewReader(packed)).Decode(&request); err != nil {
		return Request{}, fmt.Errorf("the request cannot be read: %w", err)
	}
	return request, nil
}
