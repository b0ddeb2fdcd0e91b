package protocol

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// Printer returns a writer of text that the debugger is to show as "stdout" or "stderr".
func (d *Debugger) Printer(stream string) io.Writer {
	return &printer{debugger: d, stream: stream}
}

type printer struct {
	debugger *Debugger
	stream   string
	// heldBack is the start of a character, which JSON cannot carry by itself.
	heldBack []byte
}

func (p *printer) Write(data []byte) (int, error) {
	p.debugger.mu.Lock()
	defer p.debugger.mu.Unlock()
	text, partial := cutPartialRune(append(p.heldBack, data...))
	p.heldBack = bytes.Clone(partial)
	if len(text) == 0 {
		return len(data), nil
	}
	err := p.debugger.requests.Encode(request{Print: p.stream, Text: string(text)})
	return len(data), err
}

// cutPartialRune splits off a last character that still lacks bytes.
func cutPartialRune(text []byte) (whole, partial []byte) {
	for i := max(len(text)-utf8.UTFMax, 0); i < len(text); i++ {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i], text[i:]
		}
	}
	return text, nil
}
