package trace

import "fmt"

// Severity says what a [Problem] means for the result.
type Severity string

// The severities.
const (
	// Invalid input was left out or corrected.
	Invalid Severity = "invalid"
	// Unpaired is a start without an end, or the reverse. The trace of a hung job has some.
	Unpaired Severity = "unpaired"
	// Notice is anything else to know, such as a last line that is cut off.
	Notice Severity = "notice"
)

// Problem is something wrong that did not end the work.
type Problem struct {
	Severity Severity
	// Line is 0 if no line is to blame.
	Line int
	Text string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.Text
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Text)
}

// Report is told of each problem as it is found. It must not be nil.
type Report func(Problem)
