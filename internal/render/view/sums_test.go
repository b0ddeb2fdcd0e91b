package view_test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
)

func TestATraceIsSummedByTypeAndValue(t *testing.T) {
	stats := view.NewTraceStats(rendertest.IgnoreProblem)
	rendertest.WriteTrace(t, stats)
	want := view.TraceSummary{
		Events:     14,
		Containers: 2,
		Unpaired:   1,
		End:        4,
		States: []view.StateSum{
			{Sum: view.Sum{Type: "state", Value: "wait", Count: 2, Seconds: 5}, Share: 5.0 / 8},
			{Sum: view.Sum{Type: "state", Value: "work", Count: 1, Seconds: 3}, Share: 3.0 / 8},
		},
		Links:     []view.Sum{{Type: "message", Value: "data", Count: 1, Seconds: 1}},
		Variables: []view.VariableSum{{Type: "load", Min: 2, Mean: (3*2 + 1*6) / 4, Max: 6}},
	}
	rendertest.Equal(t, want, stats.Summary())
}

func TestCountersGiveRatesAndRisingErrorsAlarm(t *testing.T) {
	port := view.NewFabric(rendertest.Port()).Ports()[0]
	rendertest.Equal(t, "node1 mlx5_0 port 1: ACTIVE", port.Heading())
	rows := port.CounterRows()
	rendertest.Equal(t, "1.5 kB/s", rows[0].Cells[view.RateColumn])
	rendertest.Equal(t, "2/s", rows[1].Cells[view.RateColumn])
	rendertest.Equal(t, []view.Style{view.Plain, view.Alarm}, []view.Style{rows[0].Style, rows[1].Style})
}

func TestASaturatedCounterDoesNotLookIdle(t *testing.T) {
	s := rendertest.Port()
	for _, pass := range s.Passes {
		sent := &pass.Nodes[0].Ports[0].Counters[0]
		sent.Value = 4 * (1<<32 - 1)
		sent.Saturated = true
	}
	row := view.NewFabric(s).Ports()[0].CounterRows()[0]
	rendertest.Equal(t, "?", row.Cells[view.RateColumn])
	rendertest.Equal(t, view.Warning, row.Style)
}

func TestSizesHaveThreeDigitsAndNoExponent(t *testing.T) {
	for bytes, want := range map[float64]string{0: "0 B", 999: "999 B", 999.6: "1 kB", 12.5e9: "12.5 GB"} {
		rendertest.Equal(t, want, view.ByteSize(bytes))
	}
}
