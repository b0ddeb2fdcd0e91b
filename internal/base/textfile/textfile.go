// Package textfile reads text as editors and other systems save it.
package textfile

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file as UTF-8 without a byte-order mark. It accepts UTF-16
// that starts with one.
func Read(r io.Reader, limit int64) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	if err == nil && int64(len(text)) > limit {
		return nil, fmt.Errorf("the file is larger than %d MiB", limit>>20)
	}
	return text, err
}

// ReadLines is [Read], cut at LF, CRLF and CR.
func ReadLines(r io.Reader, limit int64) ([]string, error) {
	text, err := Read(r, limit)
	if err != nil {
		return nil, err
	}
	withLF := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	return strings.Split(withLF, "\n"), nil
}

// Decoded gives UTF-8 without a byte-order mark. Text that has no mark passes unchanged.
func Decoded(r io.Reader) io.Reader {
	// Reads that are larger than the buffer go past it, without a copy.
	const smallestBuffer = 16
	buffered := bufio.NewReaderSize(r, smallestBuffer)
	head, _ := buffered.Peek(2)
	// The marks start with EF BB, FE FF and FF FE. The decoder makes the exact test.
	mayHaveMark := len(head) == 2 && head[0] >= 0xef && head[1] >= 0xbb
	if !mayHaveMark {
		return buffered
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}
