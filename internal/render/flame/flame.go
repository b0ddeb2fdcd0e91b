// Package flame writes the samples of a job in the formats that tools for flame graphs read.
package flame

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/internal/render/view"
)

// Folded writes a line for each stack: its functions from the outermost in, with semicolons between, and a count.
func Folded(w io.Writer, report *profile.Report, o view.Options) error {
	counts := map[string]int{}
	for _, sample := range view.Samples(report, o) {
		var names []string
		for _, frame := range sample.Frames {
			names = append(names, strings.ReplaceAll(view.Printable(frame.Function), ";", ","))
		}
		counts[strings.Join(names, ";")] += sample.Count
	}
	out := bufio.NewWriter(w)
	for _, stack := range slices.Sorted(maps.Keys(counts)) {
		_, _ = fmt.Fprintln(out, stack, counts[stack])
	}
	return out.Flush()
}

// Pprof writes a compressed profile with source lines. Each sample has the labels rank, host and pid.
func Pprof(w io.Writer, report *profile.Report, o view.Options) error {
	b := builder{functions: map[pprof.Function]*pprof.Function{}, locations: map[pprof.Line]*pprof.Location{}}
	b.SampleType = []*pprof.ValueType{{Type: "samples", Unit: "count"}}
	b.Period = report.Duration.Nanoseconds() / int64(max(report.Looks, 1))
	if b.Period > 0 {
		b.PeriodType = &pprof.ValueType{Type: "wall", Unit: "nanoseconds"}
		b.SampleType = append(b.SampleType, b.PeriodType)
		b.DurationNanos = report.Duration.Nanoseconds()
	}
	// This keeps pprof from looking for the program, to name the frames itself.
	b.Mapping = []*pprof.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	for rank, sample := range view.Samples(report, o) {
		b.add(rank, sample)
	}
	return b.Write(w)
}

type builder struct {
	pprof.Profile
	// functions has them by their content without an id.
	functions map[pprof.Function]*pprof.Function
	locations map[pprof.Line]*pprof.Location
}

func (b *builder) add(rank *profile.Rank, sample view.Sample) {
	count := int64(sample.Count)
	added := &pprof.Sample{Value: []int64{count}, Label: map[string][]string{"pid": {strconv.Itoa(rank.PID)}}}
	if b.Period > 0 {
		added.Value = append(added.Value, count*b.Period)
	}
	if rank.Host != "" {
		added.Label["host"] = []string{rank.Host}
	}
	if rank.Process.Rank.IsNumber() {
		added.Label["rank"] = []string{view.RankText(rank.Process.Rank)}
	}
	for _, frame := range slices.Backward(sample.Frames) {
		added.Location = append(added.Location, b.locationOf(frame))
	}
	b.Sample = append(b.Sample, added)
}

func (b *builder) locationOf(frame view.Frame) *pprof.Location {
	content := pprof.Function{Name: frame.Function, Filename: frame.File}
	function := b.functions[content]
	if function == nil {
		function = new(content)
		function.ID = uint64(len(b.Function) + 1)
		b.Function = append(b.Function, function)
		b.functions[content] = function
	}
	line := pprof.Line{Function: function, Line: int64(frame.Line)}
	if b.locations[line] == nil {
		b.locations[line] = &pprof.Location{
			ID:      uint64(len(b.Location) + 1),
			Mapping: b.Mapping[0],
			Line:    []pprof.Line{line},
		}
		b.Location = append(b.Location, b.locations[line])
	}
	return b.locations[line]
}
