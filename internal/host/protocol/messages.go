package protocol

import (
	"strconv"

	"github.com/rankscope/rankscope/pkg/target"
)

// version is that of the messages. Keys are only ever added to one version.
const version = 1

// maxRead bounds one request for memory.
const maxRead = 64 << 10

// request is a line to the debugger. It has either Ask, which needs an answer, or Print.
type request struct {
	Ask      string `json:"ask,omitempty"`
	Protocol int    `json:"protocol,omitempty"`
	// Process is a pointer so that the index 0 is written too.
	Process *int   `json:"process,omitempty"`
	Address string `json:"address,omitempty"`
	Size    int    `json:"size,omitempty"`
	Print   string `json:"print,omitempty"`
	Text    string `json:"text,omitempty"`
}

// answer is a line from the debugger.
type answer struct {
	Error     string          `json:"error"`
	Processes []listedProcess `json:"processes"`
	Data      []byte          `json:"data"`
}

type listedProcess struct {
	PID     int            `json:"pid"`
	Host    string         `json:"host"`
	Command string         `json:"command"`
	Arch    target.Arch    `json:"arch"`
	Modules []listedModule `json:"modules"`
	Threads []listedThread `json:"threads"`
}

type listedModule struct {
	Path  string    `json:"path"`
	Start hexNumber `json:"start"`
}

type listedThread struct {
	ID int `json:"id"`
	// Registers is nil for a thread that the debugger could not stop.
	Registers map[string]hexNumber `json:"registers"`
}

func (t listedThread) registerValues() map[string]uint64 {
	values := make(map[string]uint64, len(t.Registers))
	for name, number := range t.Registers {
		values[name] = uint64(number)
	}
	return values
}

// hexNumber is a number in a string, because many JSON libraries cannot hold 64 bits.
type hexNumber uint64

func (h *hexNumber) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*h = hexNumber(value)
	return err
}
