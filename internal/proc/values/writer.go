package values

import (
	"strconv"
	"strings"
)

// Writer builds the text of a value within its limits, in any language.
type Writer struct {
	limits        Limits
	text, pattern strings.Builder
	scalars       int
	isCut         bool
}

// NewWriter gives an empty one.
func NewWriter(limits Limits) *Writer { return &Writer{limits: limits} }

// Limits are those that it was made with.
func (w *Writer) Limits() Limits { return w.limits }

// Write adds punctuation or a name.
func (w *Writer) Write(text string) {
	w.text.WriteString(text)
	w.pattern.WriteString(text)
}

// Scalar adds something that counts against the limits.
func (w *Writer) Scalar(text string) {
	w.scalars++
	w.Write(text)
}

// address adds one that differs between processes by chance.
func (w *Writer) address(text string) {
	w.scalars++
	w.text.WriteString(text)
	w.pattern.WriteString("0x…")
}

// Quoted adds the start of a string, between quotes of the language.
func (w *Writer) Quoted(text string, quote byte, isCut bool) {
	// A string takes the room of several numbers.
	const charactersPerScalar = 8
	w.scalars += len(text) / charactersPerScalar
	escaped := strconv.Quote(text)
	escaped = escaped[1 : len(escaped)-1]
	if quote == '\'' {
		escaped = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(escaped)
	}
	w.Scalar(string(quote) + escaped + string(quote))
	if isCut {
		w.Cut()
	}
}

// Cut marks the place at which something is left out.
func (w *Writer) Cut() { w.Omit("...") }

// Omit is Cut with a mark that says more.
func (w *Writer) Omit(mark string) {
	w.isCut = true
	w.Scalar(mark)
}

// Items adds those of an array with commas between them, as far as the limits go.
func (w *Writer) Items(count int64, write func(position int64)) {
	if !w.list(count, int64(w.limits.Items), write) {
		w.Write(" " + strconv.FormatInt(count, 10) + " in all")
	}
}

// list reports whether it has written all.
func (w *Writer) list(count, most int64, write func(position int64)) bool {
	for position := range count {
		if position > 0 {
			w.Write(", ")
		}
		if position == most || w.scalars >= w.limits.Scalars {
			w.Cut()
			return false
		}
		before := w.scalars
		write(position)
		// An item counts even if it is empty.
		w.scalars = max(w.scalars, before+1)
	}
	return true
}

// Answer gives the value that has been written.
func (w *Writer) Answer() Answer {
	return Answer{Text: w.text.String(), Pattern: w.pattern.String(), IsCut: w.isCut}
}
