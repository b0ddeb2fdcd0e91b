package text

import (
	"fmt"
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/render/view"
)

// TraceStats prints the sums of a trace.
func TraceStats(w io.Writer, stats *view.TraceStats, o view.Options) error {
	p := newPage(w, o)
	summary := stats.Summary()
	p.line(view.Strong, fmt.Sprintf("%s in %s, from %g to %g s. Unpaired: %d.",
		view.Count(summary.Events, "event", "events"),
		view.Count(summary.Containers, "container", "containers"),
		summary.Start, summary.End, summary.Unpaired))
	p.stateSums(summary.States)
	p.linkSums(summary.Links)
	p.variableSums(summary.Variables)
	p.instantSums(summary.Instants)
	return p.flush()
}

func (p *page) stateSums(states []view.StateSum) {
	rows := make([]view.Row, len(states))
	for i, sum := range states {
		share := fmt.Sprintf("%.1f%%", 100*sum.Share)
		rows[i] = view.PlainRow(sum.Type, sum.Value, strconv.Itoa(sum.Count), sixDigits(sum.Seconds), share)
	}
	p.optionalTable([]string{"STATE", "VALUE", "COUNT", "SECONDS", "SHARE"}, rows)
}

func (p *page) linkSums(links []view.Sum) {
	rows := make([]view.Row, len(links))
	for i, sum := range links {
		mean := fmt.Sprintf("%.3g", sum.Seconds/float64(sum.Count))
		rows[i] = view.PlainRow(sum.Type, sum.Value, strconv.Itoa(sum.Count), mean)
	}
	p.optionalTable([]string{"LINK", "VALUE", "COUNT", "MEAN SECONDS"}, rows)
}

func (p *page) variableSums(variables []view.VariableSum) {
	rows := make([]view.Row, len(variables))
	for i, sum := range variables {
		rows[i] = view.PlainRow(sum.Type, sixDigits(sum.Min), sixDigits(sum.Mean), sixDigits(sum.Max))
	}
	p.optionalTable([]string{"VARIABLE", "MIN", "MEAN", "MAX"}, rows)
}

func (p *page) instantSums(instants []view.Sum) {
	rows := make([]view.Row, len(instants))
	for i, sum := range instants {
		rows[i] = view.PlainRow(sum.Type, sum.Value, strconv.Itoa(sum.Count))
	}
	p.optionalTable([]string{"INSTANT", "VALUE", "COUNT"}, rows)
}

func sixDigits(number float64) string {
	return fmt.Sprintf("%.6g", number)
}
