package cases

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Field is a row of a table in testdata/field, whose README explains the columns.
type Field struct {
	// Name has the table, the program and its arguments.
	Name string
	// Source is a path below testdata.
	Source string
	// Ranks is 0 for a program without MPI.
	Ranks int
	// Runtimes are those that this tier of tests runs it on.
	Runtimes []string
	// Setup has the words of each setting.
	Setup map[string][]string

	// Verdicts are all that are right.
	Verdicts []string
	Culprits []int
	Threads  []int
	// Text has patterns that the text of `why` must match, and NotInText those that it must not.
	Text      []*regexp.Regexp
	NotInText []*regexp.Regexp
}

// The columns of such a table.
const (
	fieldProgram = iota + 1
	fieldRanks
	fieldRuntimes
	fieldSetup
	fieldVerdict
	fieldCulprits
	fieldText
)

// Fields returns the rows of all those tables.
func Fields(t testing.TB) []Field {
	t.Helper()
	tables, err := filepath.Glob(testjob.Source("field/*.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var list []Field
	for _, path := range tables {
		table := strings.TrimSuffix(filepath.Base(path), ".tsv")
		for _, row := range readTable(t, path) {
			f := parseField(t, table, row)
			if only := f.Setup["only"]; only == nil || slices.Contains(only, runtime.GOARCH) {
				list = append(list, f)
			}
		}
	}
	return list
}

// readTable returns the rows below the heading of a file of tab-separated values.
func readTable(t testing.TB, path string) [][]string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	table := csv.NewReader(file)
	table.Comma = '\t'
	table.LazyQuotes = true
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return rows[1:]
}

func parseField(t testing.TB, table string, row []string) Field {
	program := row[fieldProgram]
	f := Field{
		Source:   filepath.Join("field", program),
		Ranks:    numbers(t, row[fieldRanks])[0],
		Runtimes: runtimesOfTier(words(row[fieldRuntimes])),
		Setup:    parseSetup(t, row[fieldSetup]),
		Verdicts: strings.Split(row[fieldVerdict], "|"),
	}
	name := append([]string{strings.TrimSuffix(program, filepath.Ext(program))}, f.Setup["args"]...)
	f.Name = table + "/" + strings.Join(name, "-")

	threads, areThreads := strings.CutPrefix(row[fieldCulprits], "threads ")
	if areThreads {
		f.Threads = numbers(t, threads)
	} else {
		f.Culprits = numbers(t, row[fieldCulprits])
	}
	f.parsePatterns(row[fieldText])
	return f
}

func runtimesOfTier(listed []string) []string {
	var runtimes []string
	for _, word := range listed {
		name, onlyExhaustive := strings.CutPrefix(word, "~")
		if !onlyExhaustive || testjob.Exhaustive() {
			runtimes = append(runtimes, name)
		}
	}
	return runtimes
}

func parseSetup(t testing.TB, column string) map[string][]string {
	setup := map[string][]string{}
	if column == "-" {
		return setup
	}
	current := ""
	for word := range strings.FieldsSeq(column) {
		key, value, _ := strings.Cut(word, "=")
		switch key {
		case "args", "flags", "env", "wrap", "library", "cores", "stop", "only":
			current = key
			word = value
		}
		if current == "" {
			t.Fatalf("the set-up %q starts with no known setting", column)
		}
		setup[current] = append(setup[current], word)
	}
	return setup
}

func (f *Field) parsePatterns(column string) {
	if column == "-" {
		return
	}
	for part := range strings.SplitSeq(column, "&&") {
		text, forbidden := strings.CutPrefix(strings.TrimSpace(part), "!")
		pattern := regexp.MustCompile("(?i)" + text)
		if forbidden {
			f.NotInText = append(f.NotInText, pattern)
		} else {
			f.Text = append(f.Text, pattern)
		}
	}
}
