package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// orNull makes the zero value JSON's null.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// list makes nil JSON's empty list.
func list[T any](items []T) []T { return slices.Grow(items, 1)[:len(items)] }

// JSON writes a document.
func JSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(escaping{w})
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// escaping writes JSON in which nothing can move a terminal's cursor or reorder its text. Each write must be whole characters.
type escaping struct{ io.Writer }

func (e escaping) Write(text []byte) (int, error) {
	unsafe := func(r rune) bool { return r >= 0x7f && !unicode.IsGraphic(r) }
	for rest := text; ; {
		at := bytes.IndexFunc(rest, unsafe)
		if at < 0 {
			_, err := e.Writer.Write(rest)
			return len(text), err
		}
		r, size := utf8.DecodeRune(rest[at:])
		escaped := slices.Clone(rest[:at])
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		if _, err := e.Writer.Write(escaped); err != nil {
			return 0, err
		}
		rest = rest[at+size:]
	}
}

// jobJSON starts every job-wide document.
type jobJSON struct {
	Schema       int   `json:"schema"`
	Size         *int  `json:"size"`
	MissingRanks []int `json:"missing_ranks"`
}

func newJobJSON(s *snapshot.Snapshot) jobJSON {
	return jobJSON{Schema, orNull(s.Size()), list(s.MissingRanks())}
}

// processJSON starts every entry of "processes".
type processJSON struct {
	Rank   mpi.Value  `json:"rank"`
	PID    *int       `json:"pid"`
	Host   *string    `json:"host"`
	Exited bool       `json:"exited"`
	Crash  *crashJSON `json:"crash"`
}

type crashJSON struct {
	Signal   string  `json:"signal"`
	OSThread int     `json:"os_tid"`
	Frame    int     `json:"frame"`
	Address  *string `json:"address"`
}

func newProcessJSON(p *snapshot.Process) processJSON {
	entry := processJSON{p.Rank, orNull(p.PID), orNull(p.Host), p.State == snapshot.Exited, nil}
	if c := p.Crash; c != nil {
		if entry.Crash = (&crashJSON{Signal: c.Signal, OSThread: c.Thread, Frame: c.Frame}); c.Fault {
			entry.Crash.Address = new(c.Address.String())
		}
	}
	return entry
}

type siteJSON struct {
	Function *string `json:"function"`
	File     *string `json:"file"`
	Line     *int    `json:"line"`
}

func newSiteJSON(site snapshot.Site) siteJSON {
	return siteJSON{orNull(site.Function), orNull(site.File), orNull(site.Line)}
}
