package cluster

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
)

// An answer travels as lines of "MARKER NODE KIND DATA .", because srun keeps only
// short lines whole, and a login can print anything around them. These are the kinds.
const (
	// lineHeard has the serial of a request. What the node sends next is the answer to that one.
	lineHeard = "heard"
	// linePart has some bytes of the answer, in base64.
	linePart = "part"
	// lineEnd has the checksum of the parts.
	lineEnd = "end"
	// lineNoBinary says that the node does not have this binary.
	lineNoBinary = "absent"
	// lineOtherProcessor says that the node has another kind of processor, on which this binary cannot run.
	lineOtherProcessor = "foreign"
	// lineNoFolder and lineBadCopy say why it cannot run a copy either.
	lineNoFolder = "nowhere"
	lineBadCopy  = "miscopied"
)

const (
	// lineTerminator shows that a line is whole.
	lineTerminator = "."

	partSize      = 600
	longestLine   = 4 * partSize
	largestAnswer = 1 << 30
)

var (
	errNoBinary = errors.New("it does not have this rankscope")
	errNoFolder = errors.New("no folder there can hold a program")
	errBadCopy  = errors.New("rankscope could not be copied there")
	errDamaged  = errors.New("its answer was damaged on the way")

	errOtherProcessor = errors.New("it has another kind of processor. Run a rankscope for that on one of the nodes")
)

// answer is all that one node has sent, or why that is of no use.
type answer struct {
	node string
	// heard, unless it is 0, is the serial of a request whose answer is still to come.
	heard int
	data  []byte
	err   error
}

func checksum(data []byte) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(data)), 10)
}

func sendHeard(w io.Writer, marker, node string, serial int) error {
	_, err := fmt.Fprintln(w, marker, node, lineHeard, serial, lineTerminator)
	return err
}

func send(w io.Writer, marker, node string, data []byte) error {
	for part := range slices.Chunk(data, partSize) {
		encoded := base64.StdEncoding.EncodeToString(part)
		if _, err := fmt.Fprintln(w, marker, node, linePart, encoded, lineTerminator); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(w, marker, node, lineEnd, checksum(data), lineTerminator)
	return err
}

// receive calls handle for each node that has heard, or whose answer has ended, until the stream does.
func receive(r io.Reader, marker string, handle func(answer)) {
	lines := bufio.NewScanner(r)
	lines.Split(splitAfter([]byte(marker + " ")))
	received := map[string][]byte{}
	for lines.Scan() {
		line, whole := parseLine(lines.Text())
		if !whole {
			continue
		}
		data := received[line.node]
		if line.kind == linePart && len(data) < largestAnswer {
			// The checksum finds what cannot be decoded.
			received[line.node], _ = base64.StdEncoding.AppendDecode(data, []byte(line.data))
			continue
		}
		delete(received, line.node)
		handle(line.conclude(data))
	}
}

// conclude gives what a line says that follows a node's parts.
func (line wireLine) conclude(parts []byte) answer {
	serial, _ := strconv.Atoi(line.data)
	switch {
	case line.kind == lineHeard && serial > 0:
		return answer{node: line.node, heard: serial}
	case line.kind == lineEnd && line.data == checksum(parts):
		return answer{node: line.node, data: parts}
	case line.kind == lineNoBinary:
		return answer{node: line.node, err: errNoBinary}
	case line.kind == lineOtherProcessor:
		return answer{node: line.node, err: errOtherProcessor}
	case line.kind == lineNoFolder:
		return answer{node: line.node, err: errNoFolder}
	case line.kind == lineBadCopy:
		return answer{node: line.node, err: errBadCopy}
	default:
		return answer{node: line.node, err: errDamaged}
	}
}

// wireLine is a line without its marker.
type wireLine struct{ node, kind, data string }

func parseLine(text string) (line wireLine, whole bool) {
	words := strings.Fields(text)
	if len(words) < 4 || !strings.HasPrefix(words[3], lineTerminator) {
		return wireLine{}, false
	}
	return wireLine{node: words[0], kind: words[1], data: words[2]}, true
}

// splitAfter splits off what lies between each marker and its line's end, and drops all else however long it is.
func splitAfter(marker []byte) bufio.SplitFunc {
	return func(data []byte, _ bool) (advance int, token []byte, err error) {
		start := bytes.Index(data, marker)
		if start < 0 {
			// The last bytes may be the first of a marker.
			return max(len(data)-len(marker), 0), nil, nil
		}
		lineStart := start + len(marker)
		line, _, whole := bytes.Cut(data[lineStart:], []byte("\n"))
		if !whole && len(line) < longestLine {
			return start, nil, nil
		}
		return lineStart + len(line), line, nil
	}
}
