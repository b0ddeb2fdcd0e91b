package paje

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// maxColumns bounds the words of an event's line.
const maxColumns = 1 << 10

// eventDef is one %EventDef of a file. A column is the place of a word in a line. Column 0 holds the number.
type eventDef struct {
	eventSyntax
	kind trace.Kind
	// number is the first word of the event's lines. It need not be made of digits.
	number string
	// columnOf is 0 for a field that the lines do not have.
	columnOf [fieldCount]int
	extra    []extraColumn
	columns  int
}

// extraColumn holds a field to which the format gives no meaning.
type extraColumn struct {
	name      string
	valueType string
	column    int
}

func (d *eventDef) addField(name, valueType string) {
	column := d.columns
	d.columns++
	for _, field := range d.fields {
		if d.columnOf[field] == 0 && slices.Contains(fieldNames[field], name) {
			d.columnOf[field] = column
			return
		}
	}
	d.extra = append(d.extra, extraColumn{name: name, valueType: valueType, column: column})
}

func (d *eventDef) checkComplete() error {
	for _, field := range d.fields {
		if d.columnOf[field] == 0 && !field.optional() {
			return fmt.Errorf("the definition of %s lacks the field %s", d.name, field.name())
		}
	}
	return nil
}

// header collects the %EventDef blocks of a file. They may also stand between its events.
type header struct {
	eventDefs wordMap[eventDef]
	// open is the block that is being read, or nil.
	open *eventDef
	// begun says that the file has had an %EventDef.
	begun bool
}

// addLine takes in a line that starts with a percent sign.
func (h *header) addLine(line [][]byte) error {
	words := withoutPercentSign(line)
	if len(words) == 3 && words[0] == "EventDef" {
		return h.beginEventDef(words[1], words[2])
	}
	if !h.begun {
		return nil
	}
	inBlock := h.open != nil
	switch {
	case inBlock && len(words) == 1 && words[0] == "EndEventDef":
		return h.endEventDef()
	case inBlock && len(words) == 2 && h.open.columns < maxColumns:
		h.open.addField(words[0], words[1])
		return nil
	default:
		return errors.New("this is no part of a definition")
	}
}

// withoutPercentSign gives the words that are not empty. The sign may stand alone or begin the first word.
func withoutPercentSign(line [][]byte) []string {
	var words []string
	for i, word := range line {
		if i == 0 {
			word = word[1:]
		}
		if len(word) > 0 {
			words = append(words, string(word))
		}
	}
	return words
}

// beginEventDef opens a block even for an unknown event, so that its other lines cause no more errors.
func (h *header) beginEventDef(name, number string) error {
	previousIsOpen := h.open != nil
	kind := kindNamed(name)
	h.begun = true
	h.open = &eventDef{kind: kind, number: number}
	if kind == unknownKind {
		return fmt.Errorf("there is no event %.60q", name)
	}
	h.open.eventSyntax = syntaxOf[kind]
	h.open.columns = 1
	if previousIsOpen {
		return errors.New("the definition before this one has no %EndEventDef")
	}
	return nil
}

func (h *header) endEventDef() error {
	def := h.open
	h.open = nil
	if def.kind == unknownKind {
		return nil
	}
	if err := def.checkComplete(); err != nil {
		return err
	}
	h.eventDefs.put([]byte(def.number), def)
	return nil
}
