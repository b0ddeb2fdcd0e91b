package paje

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/chrome"
)

// withLines gives a trace with two processes, whose own lines start at 200. They are separated by bars.
func withLines(lines string) string {
	var header bytes.Buffer
	_ = NewWriter(&header, nil).Close()
	header.WriteString("0 P 0 Proc\n2 S P St\n4 L 0 P P Ln\n3 E P Ev\n1 V P Var \"1 0 0\"\n6 0 a P 0 A\n6 0 b P 0 B\n")
	return header.String() + strings.Repeat("\n", 199-bytes.Count(header.Bytes(), []byte("\n"))) + strings.ReplaceAll(lines, "|", "\n")
}

func describe(t *testing.T, text string) string {
	var rows []string
	report := func(p trace.Problem) { rows = append(rows, fmt.Sprint(p.Severity, " ", p)) }
	err := trace.Copy(t.Context(), trace.NewPairer(func(s *trace.Span) {
		if s.Type.Kind == trace.DefineVariableType {
			rows = append(rows, fmt.Sprintf("%v: %.0f", s, s.Number))
		} else if s.Type.Kind != trace.DefineContainerType && !s.Unpaired {
			rows = append(rows, strings.TrimSuffix(fmt.Sprint(s, " ", s.Extra), " []"))
		}
	}, report), NewReader(strings.NewReader(text), report))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(rows, "|")
}

func edgeCases() map[string]string {
	return map[string]string{
		"12 1 S a x|12 2 S a y|13 3 S a|13 4 S a|":             "y in A from 2 to 3|x in A from 1 to 4",
		"12 1 S a x|12 2 S a y|11 3 S a z|14 4 S a|":           "y in A from 2 to 3|x in A from 1 to 3|z in A from 3 to 4",
		"12 1e-3 St A x#y|13 2 S a":                            "x in A from 0.001 to 2",
		`5 v S "a #, b" red|11 1 S a v|11 2 S a ""|`:           "a #, b in A from 1 to 2|St in A from 2 to 2",
		"12 5 S a x|13 6 S a|12 1 S b y|":                      `x in A from 5 to 6|unpaired line 202: y starts at 1 in "B", and has no end`,
		"12 5 S a x|13 3 S a|":                                 `invalid line 201: time goes back from 5 to 3 in "A", and is taken as 5|x in A from 5 to 5`,
		"13 1 S a|":                                            `unpaired line 200: a state of "St" ends at 1 in "A", and has no start`,
		"7 1 P a|11 2 S a x|":                                  `invalid line 201: the container "A" has been destroyed`,
		"11 abc S a x|11 NaN S a x|":                           `invalid line 200: the time "abc" is not a number of seconds|invalid line 201: the time "NaN" is not a number of seconds`,
		"6 0 a P 0 C|6 0 c P 0 B|11 1 S B x|":                  `invalid line 200: the container "C" has the alias of an earlier one|invalid line 202: no one container has the alias or name "B"`,
		"8 1 V a 5|8 1 V a 123456789012|9 2 V a 3|10 3 V a 1|": "Var in A from 1 to 2: 123456789012|Var in A from 2 to 3: 123456789015|Var in A from 3 to 3: 123456789014",
		"9 1 V a 3|":                     `invalid line 200: the variable "Var" of "A" is changed before it has a value`,
		"16 1 L 0 m b k|15 2 L 0 m a k|": "m in 0 from 2 to 1",
		"15 1 L 0 m a k|15 2 L 0 m a k|16 3 L 0 m b k|16 5 L 0 m b k|15 6 L 0 m a k|": "m in 0 from 1 to 3|m in 0 from 2 to 5|unpaired line 204: m with key k leaves A at 6, and never arrives",
		"15 1 L 0 m a k|16 2 L 0 n b k|":                                              `invalid line 201: the link "k" has the value "n" here, and "m" at its other end|m in 0 from 1 to 2`,
		"15 1 L a m a k|":                                                             `invalid line 200: the container "A" is of type "Proc", and one of type "0" is needed here`,
		"17 1 E a x 3|17 2 E a y|":                                                    "invalid line 200: PajeNewEvent is defined with 4 fields, and the line has 5. Quotation marks have no escape, and # starts a comment|y in A from 2 to 2",
		`17 1 E a x|17 2 E a "cut o`:                                                  "x in A from 1 to 1|notice line 201: the last line is cut off, and is left out",
		"%EventDef PajeNewEvent new|% Value string|% Tag int|%Time date|% Container string|% Type string|%EndEventDef|new x 7 1 a E|": "x in A from 1 to 1 [{Tag int 7}]",
		"17 1798194549.123456789 E a x|": "notice line 200: times this large are kept only to 2.4e-07 s. Record them from the start of the run|x in A from 1.7981945491234567e+09 to 1.7981945491234567e+09",
	}
}

func TestOddAndWrongLinesGiveTheRightResultOrTheirCause(t *testing.T) {
	old := regexp.MustCompile(`% (Start|End)Container`)
	for lines, want := range edgeCases() {
		text := withLines(lines)
		for name, variant := range map[string]string{
			"plain": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "mark": "\ufeff" + text, "tabs": regexp.MustCompile(`(?m)^(\d+) `).ReplaceAllString(text, "\t$1\t "),
			"old names": old.ReplaceAllStringFunc(text, strings.NewReplacer("Start", "Source", "End", "Dest").Replace),
		} {
			if diff := cmp.Diff(want, describe(t, variant)); diff != "" {
				t.Errorf("%s, %s: %s", lines, name, diff)
			}
		}
	}
}

// FuzzReader also holds that whatever is read is written as valid Paje and JSON.
func FuzzReader(f *testing.F) {
	for lines := range edgeCases() {
		f.Add([]byte(strings.ReplaceAll(lines, "|", "\n")))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		var file, document bytes.Buffer
		ignore := func(trace.Problem) {}
		for _, w := range []trace.Writer{NewWriter(&file, ignore), chrome.NewWriter(&document, ignore)} {
			if err := trace.Copy(t.Context(), w, NewReader(strings.NewReader(withLines("")+string(lines)), ignore)); err != nil {
				t.Fatal(err)
			}
		}
		if rows := describe(t, file.String()); strings.Contains("|"+rows, "|invalid line") && !bytes.Contains(lines, []byte("invalid")) || !json.Valid(document.Bytes()) {
			t.Errorf("%s\n%s", rows, &document)
		}
	})
}
