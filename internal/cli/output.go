package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/pkg/trace"
)

// checkOutput keeps a slip of the hand from destroying a core, which cannot be made again.
func checkOutput(path string) error {
	if path == "" {
		return usageError{errors.New("name the file to write with -o")}
	}
	if kind, _ := classify(path); kind == coreFile {
		return usageError{fmt.Errorf("%s is a core file, which would be lost. Name another file with -o", path)}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// createTrace starts an output file. Only actions can be written as TI.
func (a *app) createTrace(path, to string, hasActions bool, report trace.Report) (*tracefile.Output, error) {
	format, err := tracefile.FormatOf(to, path)
	if err != nil {
		return nil, usageError{err}
	} else if format == tracefile.TI && !hasActions {
		return nil, usageError{errors.New("samples cannot be replayed. For that, convert a snapshot: rankscope trace convert FILE -o FILE.ti")}
	}
	if kind, _ := classify(path); kind != otherFile || path == "" {
		return nil, usageError{errors.New("name a file for the trace with -o, and not a core or a snapshot, which would be lost")}
	}
	return tracefile.Create(path, a.stdout, format, report)
}
