package paje

import (
	"bytes"
	"errors"
	"io"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/pkg/trace"
)

// ErrNotPaje is the error for a file whose events come before any definition.
var ErrNotPaje = errors.New("not a Paje trace: it does not start with %EventDef")

const readSize = 64 << 10

type reader struct {
	lines  *textfile.Scanner
	report trace.Report
	header header

	// A type and a container may have the same alias.
	types      aliasTable[definedType]
	containers aliasTable[trace.Container]

	// words are those of the present line, and def is its definition.
	words [][]byte
	def   *eventDef

	reportedLostPrecision bool
}

// NewReader reads a Paje trace, with present or old field names. A line that cannot
// be used is reported and passed over.
func NewReader(r io.Reader, report trace.Report) trace.Reader {
	root := trace.NewRoot()
	rootType := &definedType{Type: *root.Type}
	root.Type = &rootType.Type

	file := &reader{lines: textfile.NewScanner(r, readSize), report: report}
	file.types.add(nil, []byte(rootAlias), rootType)
	file.containers.add(nil, []byte(rootAlias), root)
	return file
}

func (r *reader) Read(e *trace.Event) error {
	for {
		line, err := r.lines.Next()
		if err != nil {
			return r.explainEnd(err)
		}
		quotesClosed := r.splitWords(line)
		switch {
		case len(r.words) == 0:
			continue
		case isHeaderWord(r.words[0]):
			err = r.header.addLine(r.words)
		case !r.header.begun:
			return ErrNotPaje
		case !quotesClosed:
			err = errors.New("a quotation mark is not closed")
		default:
			err = r.decodeEvent(e)
			if err == nil {
				return nil
			}
		}
		if err != nil {
			r.reportBadLine(err)
		}
	}
}

func isHeaderWord(word []byte) bool { return len(word) > 0 && word[0] == '%' }

// explainEnd keeps a file without any definition from passing for an empty trace.
func (r *reader) explainEnd(err error) error {
	if errors.Is(err, io.EOF) && !r.header.begun {
		return ErrNotPaje
	}
	return err
}

func (r *reader) reportBadLine(cause error) {
	if r.lines.Unended {
		r.reportLine(trace.Notice, "the last line is cut off, and is left out")
	} else {
		r.reportLine(trace.Invalid, cause.Error())
	}
}

func (r *reader) reportLine(severity trace.Severity, text string) {
	r.report(trace.Problem{Severity: severity, Line: r.lines.Number, Text: text})
}

// splitWords finds a line's words up to a comment, and reports whether its quotation marks are closed. They have no
// escape.
func (r *reader) splitWords(line []byte) bool {
	r.words = r.words[:0]
	for i := 0; i < len(line); {
		switch {
		case line[i] <= ' ':
			i++
		case line[i] == '#':
			return true
		case line[i] == '"':
			quoted := line[i+1:]
			length := bytes.IndexByte(quoted, '"')
			if length < 0 {
				r.words = append(r.words, line[i:])
				return false
			}
			r.words = append(r.words, quoted[:length])
			i += length + len(`""`)
		default:
			end := endOfWord(line, i+1)
			r.words = append(r.words, line[i:end])
			i = end
		}
	}
	return true
}

// endOfWord gives the place of the next blank or comment, or the length of the line.
func endOfWord(line []byte, i int) int {
	for i < len(line) && line[i] > ' ' && line[i] != '#' {
		i++
	}
	return i
}
