package cli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/pkg/trace"
)

// stdoutPath is the name of a file that stands for standard output.
const stdoutPath = "-"

const outputHelp = "`file` to write, or - for standard output"

func addOutputFlag(flags *pflag.FlagSet, path *string, help string) {
	flags.StringVarP(path, "output", "o", "", help)
}

// checkOutput keeps a slip of the hand from destroying a core, which cannot be made again.
func checkOutput(path string) error {
	if path == "" {
		return usageErrorf("name the file to write with -o")
	}
	if job.KindOf(path) == job.CoreFile {
		return usageErrorf("%s is a core file, which would be lost. Name another file with -o", path)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// traceOutput holds the flags of a command that writes a trace.
type traceOutput struct {
	path string
	// formatName is empty if the path's ending chooses the format.
	formatName string
}

func (o traceOutput) format() (tracefile.Format, error) {
	format, err := tracefile.FormatOf(o.formatName, o.path)
	if err != nil {
		return "", job.UsageError{Err: err}
	}
	return format, nil
}

func (a *app) createTrace(path string, format tracefile.Format, report trace.Report) (*tracefile.Output, error) {
	if path == "" || job.KindOf(path) != job.OtherFile {
		return nil, usageErrorf("name a file for the trace with -o, and not a core or a snapshot, which would be lost")
	}
	return tracefile.Create(path, a.stdout, format, report)
}

func ignoreProblem(trace.Problem) {}
