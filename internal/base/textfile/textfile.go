// Package textfile reads text as editors and other systems save it.
package textfile

import (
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
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n"), nil
}
