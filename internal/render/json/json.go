// Package json prints views as documents for programs. docs/commands.md describes their keys.
//
// In every document, what is unknown is null, a wildcard is "any" and an empty list is [].
package json

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rankscope/rankscope/pkg/target"
)

// Schema is the version of every document.
const Schema = 1

// Write prints a document, indented and safe for a terminal.
func Write[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(escapingWriter{out: w})
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// escapingWriter passes on JSON in which nothing can move a terminal's cursor or reorder its text.
// Each write must be whole characters.
type escapingWriter struct {
	out io.Writer
}

func (e escapingWriter) Write(text []byte) (int, error) {
	rest := text
	for {
		at := bytes.IndexFunc(rest, needsEscape)
		if at < 0 {
			break
		}
		r, size := utf8.DecodeRune(rest[at:])
		if _, err := e.out.Write(appendEscape(slices.Clone(rest[:at]), r)); err != nil {
			return 0, err
		}
		rest = rest[at+size:]
	}
	_, err := e.out.Write(rest)
	return len(text), err
}

// needsEscape leaves out the control characters below the space. In strings, encoding/json has escaped those.
func needsEscape(r rune) bool {
	return r >= unicode.MaxASCII && !unicode.IsGraphic(r)
}

func appendEscape(text []byte, r rune) []byte {
	for _, unit := range utf16.AppendRune(nil, r) {
		text = fmt.Appendf(text, `\u%04x`, unit)
	}
	return text
}

// orNull makes the zero value null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value)
}

// hexOrNull gives a number as an address, and 0 as null.
func hexOrNull[T ~uint64](number T) *string {
	if number == 0 {
		return nil
	}
	return new(target.Address(number).String())
}

// orEmpty makes nil the empty list.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// convertAll never gives nil.
func convertAll[From, To any](items []From, convert func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}
