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

// An answer travels as lines of "MARK NODE KIND DATA .", because srun keeps only
// short lines whole, and a login can print anything around them.
const (
	kindPart = "part"
	// kindEnd has the checksum of the parts.
	kindEnd = "end"
	// kindAbsent says that the node does not have this binary.
	kindAbsent = "absent"

	partSize      = 600
	largestAnswer = 1 << 30
)

var (
	errAbsent  = errors.New("it does not have this rankscope")
	errDamaged = errors.New("its answer was damaged on the way")
)

func send(w io.Writer, mark, node string, answer []byte) error {
	for part := range slices.Chunk(answer, partSize) {
		if _, err := fmt.Fprintln(w, mark, node, kindPart, base64.StdEncoding.EncodeToString(part), "."); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(w, mark, node, kindEnd, crc32.ChecksumIEEE(answer), ".")
	return err
}

// receive calls done for each node whose answer has ended, until the stream does.
func receive(r io.Reader, mark string, done func(node string, answer []byte, err error)) {
	lines, answers := bufio.NewScanner(r), map[string][]byte{}
	lines.Split(afterMark([]byte(mark + " ")))
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if len(words) < 4 || !strings.HasPrefix(words[3], ".") {
			continue
		}
		node, answer := words[0], answers[words[0]]
		switch data := words[2]; {
		case words[1] == kindPart && len(answer) < largestAnswer:
			// The checksum finds what cannot be decoded.
			answers[node], _ = base64.StdEncoding.AppendDecode(answer, []byte(data))
		case words[1] == kindAbsent:
			done(node, nil, errAbsent)
		case words[1] == kindEnd && data == strconv.FormatUint(uint64(crc32.ChecksumIEEE(answer)), 10):
			delete(answers, node)
			done(node, answer, nil)
		default:
			done(node, nil, errDamaged)
		}
	}
}

// afterMark splits off what lies between each mark and its line's end, and drops all else however long it is.
func afterMark(mark []byte) bufio.SplitFunc {
	return func(data []byte, _ bool) (int, []byte, error) {
		start := bytes.Index(data, mark)
		if start < 0 {
			return max(len(data)-len(mark), 0), nil, nil
		}
		line, _, whole := bytes.Cut(data[start+len(mark):], []byte("\n"))
		if !whole && len(line) < 4*partSize {
			return start, nil, nil
		}
		return start + len(mark) + len(line), line, nil
	}
}
