package cases

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Why is the JSON document of `why`. It is declared here again, from the manual,
// so that a renamed key fails a test.
type Why struct {
	Verdict        string `json:"verdict"`
	Confirmed      bool   `json:"confirmed"`
	Culprits       []int  `json:"culprits"`
	CulpritThreads []struct {
		Rank      mpi.Value `json:"rank"`
		OSThread  int       `json:"os_tid"`
		ThreadNum mpi.Value `json:"thread_num"`
	} `json:"culprit_threads"`
	MissingRanks []int `json:"missing_ranks"`
	Findings     []struct {
		Kind    string `json:"kind"`
		Summary string `json:"summary"`
	} `json:"findings"`
	Processes []struct {
		Process
		Call    string `json:"call"`
		Site    Site   `json:"site"`
		Threads []struct {
			OSThread int         `json:"os_tid"`
			WaitsFor []mpi.Value `json:"waits_for"`
		} `json:"threads"`
	} `json:"processes"`
}

// Process has the keys that every job-wide document gives a process.
type Process struct {
	Rank   mpi.Value `json:"rank"`
	PID    int       `json:"pid"`
	Host   string    `json:"host"`
	Exited bool      `json:"exited"`
}

// Site is a place in the source.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Status is the exit status that goes with the verdict.
func (a Answer) Status() int {
	switch a.Verdict {
	case "deadlock":
		return 3
	case "unknown":
		return 4
	default:
		return 0
	}
}

// Check returns each way in which a document and its exit status differ from the answer.
func (a Answer) Check(got Why, status int) error {
	var errs []error
	if got.Verdict != a.Verdict || status != a.Status() {
		errs = append(errs, fmt.Errorf("the verdict is %s with status %d, not %s", got.Verdict, status, a.Verdict))
	}
	if a.Culprits != nil && !slices.Equal(got.Culprits, a.Culprits) {
		errs = append(errs, fmt.Errorf("the culprits are %v, not %v", got.Culprits, a.Culprits))
	}
	return errors.Join(errors.Join(errs...), a.checkFindings(got), a.checkCalls(got), a.checkThreads(got))
}

func (a Answer) checkFindings(got Why) error {
	var kinds []string
	for _, finding := range got.Findings {
		kinds = append(kinds, finding.Kind)
	}
	switch {
	case len(kinds) == 0 && got.Verdict != "running":
		return errors.New("no finding explains the verdict")
	case a.Finding != "" && !slices.Contains(kinds, a.Finding):
		return fmt.Errorf("the findings %v lack %s", kinds, a.Finding)
	default:
		return nil
	}
}

func (a Answer) checkCalls(got Why) error {
	if a.Calls == nil {
		return nil
	}
	var errs []error
	for _, p := range got.Processes {
		want := a.Calls[p.Rank]
		isAny := want == "*"
		isOutside := want == "-" && p.Call == ""
		// Some libraries let a rank through MPI_Finalize while others still run.
		hasFinalized := want == "Finalize" && p.Exited
		if !isAny && !isOutside && !hasFinalized && p.Call != "MPI_"+want {
			errs = append(errs, fmt.Errorf("rank %v is in %q, not in %s", p.Rank, p.Call, want))
		}
	}
	return errors.Join(errs...)
}

func (a Answer) checkThreads(got Why) error {
	var threads []int
	for _, thread := range got.CulpritThreads {
		threads = append(threads, int(thread.ThreadNum))
	}
	slices.Sort(threads)
	if a.Threads != nil && !slices.Equal(threads, a.Threads) {
		return fmt.Errorf("the culprit threads are %v, not %v", threads, a.Threads)
	}
	return nil
}
