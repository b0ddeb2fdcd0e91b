package paje

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/chrome"
)

// twoProcesses defines a type of each kind, and creates the containers a and b.
const twoProcesses = `0 P 0 Proc
2 S P St
4 L 0 P P Ln
3 E P Ev
1 V P Var "1 0 0"
6 0 a P 0 A
6 0 b P 0 B
`

// withPreamble puts the writer's header and twoProcesses before a text, which then starts at line 200.
func withPreamble(text string) string {
	const preambleLines = 199
	preamble := string(newEncoder(nil).Bytes) + twoProcesses
	padding := strings.Repeat("\n", preambleLines-strings.Count(preamble, "\n"))
	return preamble + padding + text
}

// describe gives a row for each problem of a file, and for each span but those of containers and the unpaired ones.
func describe(t *testing.T, file string) []string {
	t.Helper()
	var rows []string
	report := func(p trace.Problem) { rows = append(rows, fmt.Sprint(p.Severity, " ", p)) }
	emit := func(s *trace.Span) {
		switch {
		case s.Type.Kind == trace.DefineContainerType || s.Unpaired:
			return
		case s.Type.Kind == trace.DefineVariableType:
			rows = append(rows, fmt.Sprintf("%v: %.0f", s, s.Number))
		case len(s.Extra) > 0:
			rows = append(rows, fmt.Sprint(s, " ", s.Extra))
		default:
			rows = append(rows, s.String())
		}
	}
	reader := NewReader(strings.NewReader(file), report)
	if err := trace.Copy(t.Context(), trace.NewPairer(emit, report), reader); err != nil {
		t.Fatal(err)
	}
	return rows
}

type edgeCase struct {
	name  string
	lines []string
	// unended says that the last line has no newline.
	unended bool
	want    []string
}

func (c edgeCase) text() string {
	text := strings.Join(c.lines, "\n")
	if c.unended {
		return text
	}
	return text + "\n"
}

// The numbers of the events: 5 defines a value, 6 and 7 create and destroy a container, 8 to 10 set, add to and
// subtract from a variable, 11 to 14 set, push, pop and reset a state, 15 and 16 start and end a link, and 17 is an
// instant.
var edgeCases = []edgeCase{
	{
		name:  "nested states",
		lines: []string{"12 1 S a x", "12 2 S a y", "13 3 S a", "13 4 S a"},
		want:  []string{"y in A from 2 to 3", "x in A from 1 to 4"},
	},
	{
		name:  "a set state ends all levels",
		lines: []string{"12 1 S a x", "12 2 S a y", "11 3 S a z", "14 4 S a"},
		want:  []string{"y in A from 2 to 3", "x in A from 1 to 3", "z in A from 3 to 4"},
	},
	{
		name:    "names, an exponent, a comment and no last newline",
		lines:   []string{"12 1e-3 St A x#y", "13 2 S a"},
		unended: true,
		want:    []string{"x in A from 0.001 to 2"},
	},
	{
		name:  "quoted and empty values",
		lines: []string{`5 v S "a #, b" red`, "11 1 S a v", `11 2 S a ""`},
		want:  []string{"a #, b in A from 1 to 2", "St in A from 2 to 2"},
	},
	{
		name:  "time goes back between containers",
		lines: []string{"12 5 S a x", "13 6 S a", "12 1 S b y"},
		want:  []string{"x in A from 5 to 6", `unpaired line 202: y starts at 1 in "B", and has no end`},
	},
	{
		name:  "time goes back in a container",
		lines: []string{"12 5 S a x", "13 3 S a"},
		want: []string{
			`invalid line 201: time goes back from 5 to 3 in "A", and is taken as 5`,
			"x in A from 5 to 5",
		},
	},
	{
		name:  "an end without a start",
		lines: []string{"13 1 S a"},
		want:  []string{`unpaired line 200: a state of "St" ends at 1 in "A", and has no start`},
	},
	{
		name:  "a destroyed container",
		lines: []string{"7 1 P a", "11 2 S a x"},
		want:  []string{`invalid line 201: the container "A" has been destroyed`},
	},
	{
		name:  "times that are no numbers",
		lines: []string{"11 abc S a x", "11 NaN S a x"},
		want: []string{
			`invalid line 200: the time "abc" is not a number of seconds`,
			`invalid line 201: the time "NaN" is not a number of seconds`,
		},
	},
	{
		name:  "a repeated alias and an ambiguous name",
		lines: []string{"6 0 a P 0 C", "6 0 c P 0 B", "11 1 S B x"},
		want: []string{
			`invalid line 200: the container "C" has the alias of an earlier one`,
			`invalid line 202: no one container has the alias or name "B"`,
		},
	},
	{
		name:  "changes of a variable",
		lines: []string{"8 1 V a 5", "8 1 V a 123456789012", "9 2 V a 3", "10 3 V a 1"},
		want: []string{
			"Var in A from 1 to 2: 123456789012",
			"Var in A from 2 to 3: 123456789015",
			"Var in A from 3 to 3: 123456789014",
		},
	},
	{
		name:  "a change before any value",
		lines: []string{"9 1 V a 3"},
		want:  []string{`invalid line 200: the variable "Var" of "A" is changed before it has a value`},
	},
	{
		name:  "a link that ends first",
		lines: []string{"16 1 L 0 m b k", "15 2 L 0 m a k"},
		want:  []string{"m in 0 from 2 to 1"},
	},
	{
		name:  "a key that is used again",
		lines: []string{"15 1 L 0 m a k", "15 2 L 0 m a k", "16 3 L 0 m b k", "16 5 L 0 m b k", "15 6 L 0 m a k"},
		want: []string{
			"m in 0 from 1 to 3",
			"m in 0 from 2 to 5",
			"unpaired line 204: m with key k leaves A at 6, and never arrives",
		},
	},
	{
		name:  "halves with different values",
		lines: []string{"15 1 L 0 m a k", "16 2 L 0 n b k"},
		want: []string{
			`invalid line 201: the link "k" has the value "n" here, and "m" at its other end`,
			"m in 0 from 1 to 2",
		},
	},
	{
		name:  "a link in the wrong container",
		lines: []string{"15 1 L a m a k"},
		want: []string{
			`invalid line 200: the container "A" is of type "Proc", and one of type "0" is needed here`,
		},
	},
	{
		name:  "too many fields",
		lines: []string{"17 1 E a x 3", "17 2 E a y"},
		want: []string{
			"invalid line 200: PajeNewEvent is defined with 4 fields, and the line has 5. " +
				"Quotation marks have no escape, and # starts a comment",
			"y in A from 2 to 2",
		},
	},
	{
		name:    "a last line that is cut off",
		lines:   []string{"17 1 E a x", `17 2 E a "cut o`},
		unended: true,
		want:    []string{"x in A from 1 to 1", "notice line 201: the last line is cut off, and is left out"},
	},
	{
		name: "a late definition with an extra field",
		lines: []string{
			"%EventDef PajeNewEvent new",
			"% Value string",
			"% Tag int",
			"%Time date",
			"% Container string",
			"% Type string",
			"%EndEventDef",
			"new x 7 1 a E",
		},
		want: []string{"x in A from 1 to 1 [{Tag int 7}]"},
	},
	{
		name:  "a time since 1970",
		lines: []string{"17 1798194549.123456789 E a x"},
		want: []string{
			"notice line 200: times this large are kept only to 2.4e-07 s. Record them from the " +
				"start of the run",
			"x in A from 1.7981945491234567e+09 to 1.7981945491234567e+09",
		},
	},
}

// spellings gives the same file as other tools and systems write it.
func spellings(file string) map[string]string {
	eventNumber := regexp.MustCompile(`(?m)^(\d+) `)
	oldNames := strings.NewReplacer("% StartContainer", "% SourceContainer", "% EndContainer", "% DestContainer")
	return map[string]string{
		"plain":           file,
		"CRLF":            strings.ReplaceAll(file, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + file,
		"tabs":            eventNumber.ReplaceAllString(file, "\t$1\t "),
		"old names":       oldNames.Replace(file),
	}
}

func TestOddAndWrongLinesGiveTheRightResultOrTheirCause(t *testing.T) {
	for _, test := range edgeCases {
		t.Run(test.name, func(t *testing.T) {
			for spelling, file := range spellings(withPreamble(test.text())) {
				if diff := cmp.Diff(test.want, describe(t, file)); diff != "" {
					t.Errorf("%s (-want +got):\n%s", spelling, diff)
				}
			}
		})
	}
}

func TestAFileThatDoesNotStartWithADefinitionIsRefused(t *testing.T) {
	for _, file := range []string{"", "# only a comment\n", "0 init\n"} {
		err := NewReader(strings.NewReader(file), ignore).Read(&trace.Event{})
		if !errors.Is(err, ErrNotPaje) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}

func ignore(trace.Problem) {}

func convert(t *testing.T, file string, writer trace.Writer) {
	t.Helper()
	if err := trace.Copy(t.Context(), writer, NewReader(strings.NewReader(file), ignore)); err != nil {
		t.Fatal(err)
	}
}

// FuzzReader also holds that whatever is read is written as valid Paje and JSON.
func FuzzReader(f *testing.F) {
	for _, seed := range edgeCases {
		f.Add([]byte(seed.text()))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		file := withPreamble(string(lines))

		var document bytes.Buffer
		convert(t, file, chrome.NewWriter(&document, ignore))
		if !json.Valid(document.Bytes()) {
			t.Errorf("invalid JSON:\n%s", &document)
		}

		var rewritten bytes.Buffer
		convert(t, file, NewWriter(&rewritten, ignore))
		failOnInvalid := func(p trace.Problem) {
			if p.Severity == trace.Invalid {
				t.Errorf("in the rewritten file: %v", p)
			}
		}
		pairer := trace.NewPairer(func(*trace.Span) {}, failOnInvalid)
		if err := trace.Copy(t.Context(), pairer, NewReader(&rewritten, failOnInvalid)); err != nil {
			t.Fatal(err)
		}
	})
}
