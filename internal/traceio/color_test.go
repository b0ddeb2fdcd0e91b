package traceio

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
)

func TestColorsAreReadInEachNotation(t *testing.T) {
	tests := []struct {
		text string
		want *trace.Color
	}{
		{text: "1 0.5 0", want: &trace.Color{Red: 1, Green: 0.5}},
		{text: "1,0,1,0.3", want: &trace.Color{Red: 1, Blue: 1}},
		{text: "255 51 0", want: &trace.Color{Red: 1, Green: 0.2}},
		{text: "Blue3", want: &trace.Color{Blue: 1}},
		{text: "1 0"},
		{text: "256 0 0"},
		{text: "-1 0 0"},
		{text: "no such colour"},
	}
	for _, test := range tests {
		if diff := cmp.Diff(test.want, ParseColor(test.text)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.text, diff)
		}
	}
}
