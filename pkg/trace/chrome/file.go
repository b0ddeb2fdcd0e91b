package chrome

import (
	"io"
	"slices"
)

// selfClosingFile ends the document after each write, and seeks back so that the next write replaces that end.
type selfClosingFile struct {
	target io.WriteSeeker
}

// newSelfClosingFile gives nil for an output that cannot seek, such as a pipe.
func newSelfClosingFile(w io.Writer) *selfClosingFile {
	target, hasSeek := w.(io.WriteSeeker)
	if !hasSeek {
		return nil
	}
	if _, err := target.Seek(0, io.SeekCurrent); err != nil {
		return nil
	}
	return &selfClosingFile{target: target}
}

func (f *selfClosingFile) Write(data []byte) (int, error) {
	if _, err := f.target.Write(slices.Concat(data, []byte(documentEnd))); err != nil {
		return 0, err
	}
	_, err := f.target.Seek(-int64(len(documentEnd)), io.SeekCurrent)
	return len(data), err
}
