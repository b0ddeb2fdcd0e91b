package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

// problemsShown is how many problems of each severity are listed. The rest are counted.
const problemsShown = 10

// traceInput reads one trace, and tells the user of its problems and of the progress.
type traceInput struct {
	app  *app
	path string
	// showAll lists every problem.
	showAll bool
	// snapshotAsActions reads a snapshot as the program that reproduces it, and not as a timeline.
	snapshotAsActions bool
	// onReadProblem is also told of the problems that the reader finds.
	onReadProblem trace.Report

	problems map[trace.Severity]int
}

func (a *app) newTraceInput(path string) *traceInput {
	return &traceInput{app: a, path: path, onReadProblem: ignoreProblem, problems: map[trace.Severity]int{}}
}

// copyTo sends the trace's events to a writer.
func (in *traceInput) copyTo(ctx context.Context, w trace.Writer) error {
	file, err := tracefile.Open(in.path, in.app.stdin, func(problem trace.Problem) {
		in.report(problem)
		in.onReadProblem(problem)
	})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	events, err := in.eventsOf(file)
	if err != nil {
		return fmt.Errorf("%s: %w", in.path, err)
	}
	err = trace.Copy(ctx, w, newProgressReader(events, file, in.app.showProgress))
	in.app.clearProgress()
	if err != nil {
		return fmt.Errorf("%s: %w", in.path, err)
	}
	in.sumUpProblems()
	return nil
}

func (in *traceInput) eventsOf(file *tracefile.Input) (trace.Reader, error) {
	switch {
	case file.Snapshot == nil:
		return file.Reader, nil
	case in.snapshotAsActions:
		return ti.FromSnapshot(file.Snapshot, in.report)
	default:
		return timeline.Of(file.Snapshot), nil
	}
}

// report is the [trace.Report] for whatever reads or writes this trace's events.
func (in *traceInput) report(problem trace.Problem) {
	in.problems[problem.Severity]++
	if in.showAll || in.problems[problem.Severity] <= problemsShown {
		in.app.clearProgress()
		in.app.say(fmt.Sprintf("%s: %s: %v", severityLabel(problem.Severity), in.path, problem))
	}
}

func severityLabel(severity trace.Severity) string {
	switch severity {
	case trace.Invalid:
		return "error"
	case trace.Unpaired:
		return "unpaired"
	default:
		return "note"
	}
}

// sumUpProblems counts those that were not all listed, and makes the command fail for an invalid line.
func (in *traceInput) sumUpProblems() {
	for _, severity := range []trace.Severity{trace.Notice, trace.Unpaired, trace.Invalid} {
		if count := in.problems[severity]; count > problemsShown && !in.showAll {
			in.app.say(fmt.Sprintf("%s: %d in all. --all lists each", severity, count))
		}
	}
	if in.problems[trace.Invalid] > 0 {
		in.app.status = statusFailed
	}
}

// progressReader shows progress once the work has turned out to be long.
type progressReader struct {
	events   trace.Reader
	file     *tracefile.Input
	show     func(line string)
	count    int
	nextShow time.Time
}

func newProgressReader(events trace.Reader, file *tracefile.Input, show func(line string)) *progressReader {
	const quietAtFirst = time.Second / 4
	return &progressReader{events: events, file: file, show: show, nextShow: time.Now().Add(quietAtFirst)}
}

func (p *progressReader) Read(e *trace.Event) error {
	// Reading the clock for each event would slow a large trace down.
	const eventsPerClockReading = 1 << 12
	p.count++
	if p.count%eventsPerClockReading == 0 && time.Now().After(p.nextShow) {
		p.showProgress()
	}
	return p.events.Read(e)
}

func (p *progressReader) showProgress() {
	const pause = time.Second / 10
	line := fmt.Sprintf("%d events", p.count)
	if fraction, known := p.file.Progress(); known {
		line += fmt.Sprintf(" (%.0f%%)", 100*fraction)
	}
	p.show(line)
	p.nextShow = time.Now().Add(pause)
}
