package ompd

import (
	"fmt"
	"strconv"
)

// Setting is a control variable or an environment variable. Its value is
// written as in the environment.
type Setting struct {
	Name, Value string
	// Inferred says that the value is not read from the runtime's own memory.
	Inferred bool
}

// Controls are the control variables that each task has.
type Controls struct {
	// Threads is what omp_get_max_threads gives, or 0 if the runtime has not chosen yet.
	Threads                      int
	Dynamic                      bool
	Schedule                     Schedule
	MaxActiveLevels, ThreadLimit int
	// Bind is "false", "true", "primary", "close" or "spread", or a runtime's own policy.
	Bind          string
	DefaultDevice int
}

// Schedule is the schedule of loops that leave it to the runtime.
type Schedule struct {
	// Kind is "static", "dynamic", "guided" or "auto", or a runtime's own kind.
	Kind      string
	Monotonic bool
	Chunk     int
}

// String writes the schedule as OMP_SCHEDULE does.
func (s Schedule) String() string {
	text := s.Kind
	if s.Monotonic {
		text = "monotonic:" + text
	}
	if s.Chunk > 0 {
		text = fmt.Sprintf("%s,%d", text, s.Chunk)
	}
	return text
}

// Settings lists the variables by their names in the OpenMP specification.
func (c Controls) Settings() []Setting {
	return []Setting{
		{Name: "nthreads-var", Value: strconv.Itoa(c.Threads)},
		{Name: "dyn-var", Value: strconv.FormatBool(c.Dynamic)},
		{Name: "run-sched-var", Value: c.Schedule.String()},
		{Name: "max-active-levels-var", Value: strconv.Itoa(c.MaxActiveLevels)},
		{Name: "thread-limit-var", Value: strconv.Itoa(c.ThreadLimit)},
		{Name: "bind-var", Value: c.Bind},
		{Name: "default-device-var", Value: strconv.Itoa(c.DefaultDevice)},
	}
}
