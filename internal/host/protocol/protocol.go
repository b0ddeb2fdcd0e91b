// Package protocol reads processes through a debugger that speaks the protocol of docs/embedding.md.
package protocol

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Debugger is the other end of the protocol. It is safe for concurrent use.
type Debugger struct {
	// mu keeps each request together with its answer.
	mu       sync.Mutex
	answers  *bufio.Reader
	requests *json.Encoder
	// violation is how the debugger first broke the protocol. Nothing is asked after that.
	violation error
}

// New reads a debugger's answers from r, and writes to it through w.
func New(r io.Reader, w io.Writer) *Debugger {
	return &Debugger{
		// The longest read fits the buffer, even in base64.
		answers:  bufio.NewReaderSize(r, 2*maxRead),
		requests: json.NewEncoder(w),
	}
}

// Err says how the debugger has broken the protocol. What was read since is not to be trusted.
func (d *Debugger) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.violation
}

// ask also fails if the debugger answers with an error, which is within the protocol.
func (d *Debugger) ask(question request) (answer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.violation != nil {
		return answer{}, d.violation
	}
	reply, err := d.exchange(question)
	if err != nil {
		d.violation = fmt.Errorf("the debugger's answer to %q is no good: %w", question.Ask, err)
		return answer{}, d.violation
	}
	if reply.Error != "" {
		return answer{}, errors.New(reply.Error)
	}
	return reply, nil
}

// exchange fails only if the protocol is broken.
func (d *Debugger) exchange(question request) (answer, error) {
	if err := d.requests.Encode(question); err != nil {
		return answer{}, err
	}
	// The last line may lack its newline.
	line, err := d.answers.ReadBytes('\n')
	if len(line) == 0 {
		return answer{}, fmt.Errorf("there is none (%w)", err)
	}
	var reply answer
	if err := json.Unmarshal(line, &reply); err != nil {
		return answer{}, err
	}
	if reply.Error == "" && len(reply.Data) != question.Size {
		return answer{}, fmt.Errorf("it has %d bytes of data, not %d", len(reply.Data), question.Size)
	}
	return reply, nil
}
