// Package protocol reads processes through a debugger that speaks the protocol of docs/embedding.md.
package protocol

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"
)

// Protocol is the version of the messages. Keys are only ever added to one version.
const Protocol = 1

// maxRead bounds one request for memory.
const maxRead = 64 << 10

type request struct {
	Ask      string `json:"ask,omitempty"`
	Protocol int    `json:"protocol,omitempty"`
	Process  *int   `json:"process,omitempty"`
	Address  string `json:"address,omitempty"`
	Size     int    `json:"size,omitempty"`
	Print    string `json:"print,omitempty"`
	Text     string `json:"text,omitempty"`
}

type answer struct {
	Error     string        `json:"error"`
	Processes []description `json:"processes"`
	Data      []byte        `json:"data"`
}

// Debugger is the other end. It is safe for concurrent use.
type Debugger struct {
	mu       sync.Mutex
	answers  *bufio.Reader
	requests *json.Encoder
	broken   error
}

// New reads a debugger's answers from r, and writes to it through w.
func New(r io.Reader, w io.Writer) *Debugger {
	return &Debugger{answers: bufio.NewReaderSize(r, 2*maxRead), requests: json.NewEncoder(w)}
}

// Err says how the debugger has broken the protocol. What was read since is not to be trusted.
func (d *Debugger) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.broken
}

func (d *Debugger) ask(r request) (a answer, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken != nil {
		return a, d.broken
	}
	if a, err = d.exchange(r); err != nil {
		d.broken = fmt.Errorf("the debugger's answer to %q is no good: %w", r.Ask, err)
		return a, d.broken
	}
	if a.Error != "" {
		return a, errors.New(a.Error)
	}
	return a, nil
}

func (d *Debugger) exchange(r request) (a answer, err error) {
	if err := d.requests.Encode(r); err != nil {
		return a, err
	}
	line, err := d.answers.ReadBytes('\n')
	if len(line) == 0 {
		return a, fmt.Errorf("there is none (%w)", err)
	}
	if err := json.Unmarshal(line, &a); err != nil {
		return a, err
	}
	if a.Error == "" && len(a.Data) != r.Size {
		return a, fmt.Errorf("it has %d bytes of data, not %d", len(a.Data), r.Size)
	}
	return a, nil
}

// Printer returns a writer of text that the debugger is to show as "stdout" or "stderr".
func (d *Debugger) Printer(stream string) io.Writer { return &printer{debugger: d, stream: stream} }

type printer struct {
	debugger *Debugger
	stream   string
	// partial is the start of a character, which JSON cannot carry by itself.
	partial []byte
}

func (p *printer) Write(text []byte) (int, error) {
	p.debugger.mu.Lock()
	defer p.debugger.mu.Unlock()
	all := append(p.partial, text...)
	whole := len(all)
	for i := len(all) - 1; i >= max(len(all)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(all[i]) && !utf8.FullRune(all[i:]) {
			whole = i
		}
	}
	if p.partial = bytes.Clone(all[whole:]); whole == 0 {
		return len(text), nil
	}
	return len(text), p.debugger.requests.Encode(request{Print: p.stream, Text: string(all[:whole])})
}
