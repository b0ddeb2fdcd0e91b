package paje

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/pkg/trace"
)

// ErrNotPaje is the error for a file whose events come before any definition.
var ErrNotPaje = errors.New("not a Paje trace: it does not start with %EventDef")

type reader struct {
	lines  *textfile.Scanner
	report trace.Report
	kinds  map[string]definition
	// definitions are by their numbers. quick repeats those of one or two digits.
	definitions map[string]*definition
	quick       [100]*definition
	// open is the definition that is being read, and number its number.
	open   *definition
	number string
	begun  bool

	// line and current are the words of the last line and their definition.
	line    [][]byte
	current *definition
	world
}

// NewReader reads a Paje trace, with present or old field names. A line that cannot
// be used is reported and passed over.
func NewReader(r io.Reader, report trace.Report) trace.Reader {
	kinds := map[string]definition{}
	for kind, form := range forms() {
		kinds[form.name] = definition{form: form, kind: kind, words: 1}
	}
	return &reader{lines: textfile.NewScanner(r, 64<<10), report: report, kinds: kinds, definitions: map[string]*definition{}, world: newWorld()}
}

func (r *reader) Read(e *trace.Event) error {
	for {
		text, err := r.lines.Next()
		if errors.Is(err, io.EOF) && !r.begun {
			return ErrNotPaje
		} else if err != nil {
			return err
		}
		closed := r.split(text)
		switch {
		case len(r.line) == 0:
			continue
		case len(r.line[0]) > 0 && r.line[0][0] == '%':
			err = r.define()
		case !r.begun:
			return ErrNotPaje
		case !closed:
			err = errors.New("a quotation mark is not closed")
		default:
			if err = r.decode(e); err == nil {
				return nil
			}
		}
		if err != nil && r.lines.Unended {
			r.report(trace.Problem{Severity: trace.Notice, Line: r.lines.Number, Text: "the last line is cut off, and is left out"})
		} else if err != nil {
			r.report(trace.Problem{Severity: trace.Invalid, Line: r.lines.Number, Text: err.Error()})
		}
	}
}

// split finds a line's words, and reports whether its quotation marks are closed. They have no escape.
func (r *reader) split(text []byte) bool {
	r.line = r.line[:0]
	for i := 0; i < len(text); {
		switch start := i; {
		case text[i] <= ' ':
			i++
		case text[i] == '#':
			return true
		case text[i] == '"':
			length := bytes.IndexByte(text[i+1:], '"')
			if length < 0 {
				r.line = append(r.line, text[i:])
				return false
			}
			r.line, i = append(r.line, text[i+1:i+1+length]), i+length+2
		default:
			for i++; i < len(text) && text[i] > ' ' && text[i] != '#'; {
				i++
			}
			r.line = append(r.line, text[start:i])
		}
	}
	return true
}

func (r *reader) define() error {
	var words []string
	for i, word := range r.line {
		if i == 0 {
			word = word[1:]
		}
		if len(word) > 0 {
			words = append(words, string(word))
		}
	}
	const mostFields = 1 << 10
	switch {
	case len(words) == 3 && words[0] == "EventDef":
		unended := r.open != nil
		d, known := r.kinds[words[1]]
		if r.begun, r.open, r.number = true, &d, words[2]; !known {
			return fmt.Errorf("there is no event %.60q", words[1])
		} else if unended {
			return errors.New("the definition before this one has no %EndEventDef")
		}
	case !r.begun:
		return nil
	case r.open != nil && slices.Equal(words, []string{"EndEventDef"}):
		d := r.open
		if r.open = nil; d.kind == 0 {
			return nil
		} else if err := d.check(); err != nil {
			return err
		}
		r.definitions[r.number] = d
		if n := shortNumber([]byte(r.number)); n >= 0 {
			r.quick[n] = d
		}
	case r.open != nil && len(words) == 2 && r.open.words < mostFields:
		r.open.addField(words[0], words[1])
	default:
		return errors.New("this is no part of a definition")
	}
	return nil
}

// shortNumber gives -1 for anything but 0 to 99.
func shortNumber(word []byte) int {
	switch {
	case len(word) == 1 && word[0]-'0' <= 9:
		return int(word[0] - '0')
	case len(word) == 2 && word[0]-'1' <= 8 && word[1]-'0' <= 9:
		return int(word[0]-'0')*10 + int(word[1]-'0')
	}
	return -1
}

func (r *reader) word(field role) []byte {
	if place := r.current.places[field]; place > 0 {
		return r.line[place]
	}
	return nil
}

func (r *reader) decode(e *trace.Event) error {
	if n := shortNumber(r.line[0]); n >= 0 {
		r.current = r.quick[n]
	} else {
		r.current = r.definitions[string(r.line[0])]
	}
	d := r.current
	if d == nil {
		return fmt.Errorf("no event is defined with the number %.60q", r.line[0])
	}
	if len(r.line) != d.words {
		return fmt.Errorf("%s is defined with %d fields, and the line has %d. Quotation marks have no escape, and # starts a comment", d.name, d.words-1, len(r.line)-1)
	}
	*e = trace.Event{Kind: d.kind, Line: r.lines.Number}
	if len(d.extra) > 0 {
		e.Extra = make([]trace.Field, len(d.extra))
		for i, field := range d.extra {
			field.Value = string(r.line[field.place])
			e.Extra[i] = field.Field
		}
	}
	if d.kind < trace.CreateContainer {
		return r.decodeDefinition(e)
	}
	return r.decodeTimed(e)
}
