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
		words, quotesClosed := appendWords(r.words[:0], line)
		r.words = words
		switch {
		case len(words) == 0:
			continue
		case isHeaderWord(words[0]):
			err = r.header.addLine(words)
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

// appendWords finds a line's words up to a comment, and reports whether its quotation marks are closed. They have no
// escape.
func appendWords(words [][]byte, line []byte) ([][]byte, bool) {
	for i := 0; i < len(line); i++ {
		switch char := line[i]; {
		case char <= ' ':
			continue
		case char == '#':
			return words, true
		case char == '"':
			quoted := line[i+1:]
			length := bytes.IndexByte(quoted, '"')
			if length < 0 {
				return append(words, line[i:]), false
			}
			words = append(words, quoted[:length])
			i += length + 1
		default:
			end := endOfWord(line, i+1)
			words = append(words, line[i:end])
			if end == len(line) || line[end] == '#' {
				return words, true
			}
			i = end // The loop steps over the blank that is there.
		}
	}
	return words, true
}

// endOfWord gives the place of the next blank or comment, or the length of the line.
func endOfWord(line []byte, start int) int {
	for i, char := range line[start:] {
		// One comparison settles it for letters and digits.
		if char <= '#' && (char <= ' ' || char == '#') {
			return start + i
		}
	}
	return len(line)
}
