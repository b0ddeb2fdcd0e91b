package ti

import (
	"errors"
	"io"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// ErrNotTI is wrapped by the error for a file that holds neither actions nor the names of files.
var ErrNotTI = errors.New("not a time-independent trace")

type reader struct {
	timeline *timeline
	report   trace.Report
	// files are those that have not ended.
	files []*lineFile
	// ranks is also the length of an argument that is a vector.
	ranks int
}

// Open reads an index, or a file that holds the actions of all ranks. The files of
// an index are looked for beside it and in the working folder.
func Open(path string, report trace.Report) (trace.Reader, error) {
	paths, err := actionFiles(path)
	if err != nil {
		return nil, err
	}
	ranks := len(paths)
	if len(paths) == 1 {
		ranks, err = countRanks(paths[0])
		if err != nil {
			return nil, err
		}
	}
	r := &reader{timeline: newTimeline(), report: report, ranks: ranks}
	for _, path := range paths {
		r.files = append(r.files, newLineFile(path))
	}
	return r, nil
}

func (r *reader) Read(e *trace.Event) error {
	for r.timeline.events.Empty() && len(r.files) > 0 {
		if err := r.readRound(); err != nil {
			return err
		}
	}
	return r.timeline.events.Read(e)
}

// readRound takes one action from each file, so that few messages are open at a time.
func (r *reader) readRound() error {
	for i, file := range r.files {
		err := r.startNextAction(file)
		if errors.Is(err, io.EOF) {
			r.files[i] = nil
		} else if err != nil {
			return err
		}
	}
	r.files = slices.DeleteFunc(r.files, func(file *lineFile) bool { return file == nil })
	r.timeline.advance()
	return nil
}

// startNextAction reports and passes over the lines that cannot be used.
func (r *reader) startNextAction(file *lineFile) error {
	for {
		line, err := file.nextLine()
		if err != nil {
			return err
		}
		number := file.lines.Number
		a, err := parseAction(line, r.ranks)
		// An unknown name at the very end of a file may be the first letters of a known one.
		cutOff := file.lines.Unended && (err != nil || !isReplayable(a.name))
		switch {
		case cutOff:
			text := "the last line of " + file.path + " is cut off, and is left out"
			r.report(trace.Problem{Severity: trace.Notice, Line: number, Text: text})
		case err != nil:
			r.report(trace.Problem{Severity: trace.Invalid, Line: number, Text: "in " + file.path + ", " + err.Error()})
		default:
			a.line = number
			r.timeline.start(a)
			return nil
		}
	}
}
