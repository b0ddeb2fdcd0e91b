package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
)

type traceStatsDocument struct {
	Schema int `json:"schema"`
	traceStatsKeys
}

type traceStatsKeys struct {
	Events     int           `json:"events"`
	Containers int           `json:"containers"`
	Start      float64       `json:"start"`
	End        float64       `json:"end"`
	Unpaired   int           `json:"unpaired"`
	States     []stateSum    `json:"states"`
	Links      []sumKeys     `json:"links"`
	Instants   []sumKeys     `json:"instants"`
	Variables  []variableSum `json:"variables"`
}

type sumKeys struct {
	Type    string  `json:"type"`
	Value   string  `json:"value"`
	Count   int     `json:"count"`
	Seconds float64 `json:"time"`
}

type stateSum struct {
	sumKeys
	Share float64 `json:"share"`
}

type variableSum struct {
	Type string  `json:"type"`
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

// TraceStats prints the sums of a trace.
func TraceStats(w io.Writer, stats *view.TraceStats) error {
	return Write(w, traceStatsDocument{Schema: Schema, traceStatsKeys: newTraceStatsKeys(stats.Summary())})
}

func newTraceStatsKeys(summary view.TraceSummary) traceStatsKeys {
	return traceStatsKeys{
		Events:     summary.Events,
		Containers: summary.Containers,
		Start:      summary.Start,
		End:        summary.End,
		Unpaired:   summary.Unpaired,
		States:     convertAll(summary.States, newStateSum),
		Links:      convertAll(summary.Links, newSumKeys),
		Instants:   convertAll(summary.Instants, newSumKeys),
		Variables:  convertAll(summary.Variables, newVariableSum),
	}
}

func newSumKeys(sum *view.Sum) sumKeys {
	return sumKeys(*sum)
}

func newStateSum(sum *view.StateSum) stateSum {
	return stateSum{sumKeys: newSumKeys(&sum.Sum), Share: sum.Share}
}

func newVariableSum(sum *view.VariableSum) variableSum {
	return variableSum(*sum)
}
