package job

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rankscope/rankscope/internal/base/unpack"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// FileKind is what a file holds.
type FileKind int

// The kinds of file.
const (
	OtherFile FileKind = iota
	CoreFile
	SnapshotFile
)

// ErrOtherFile is wrapped by the error for a file that can be read, and is no target.
var ErrOtherFile = errors.New("not a core file or a rankscope snapshot")

// unreadableFileError is about a file that may be a core, and so is not passed over in silence.
type unreadableFileError struct{ error }

// KindOf is [Classify] for those who do not need to know why a file is no target.
func KindOf(path string) FileKind {
	kind, _ := Classify(path)
	return kind
}

// Classify knows a file by its content, even if it is compressed. For an [OtherFile], the error says what it is.
func Classify(path string) (FileKind, error) {
	head, compression, err := readHead(path)
	if err != nil {
		return OtherFile, err
	}
	isELF := bytes.HasPrefix(head, []byte(elf.ELFMAG))
	var what string
	switch {
	case snapshot.HasHeader(head):
		return SnapshotFile, nil
	case isELF && mayBeCore(head):
		return CoreFile, nil
	case isELF:
		what = "a program or a library. Give the pid of the running job, or its core files"
	case len(head) == 0:
		what = "empty. If it was to be a core, check `ulimit -c` and the free disk space"
	case compression != "":
		what = "something else in " + compression + " form. An archive must be unpacked first"
	default:
		what = "something else"
	}
	return OtherFile, fmt.Errorf("%s is %w: it is %s", path, ErrOtherFile, what)
}

// readHead gives a file's first bytes after decompression, and the name of the compression if it has one.
func readHead(path string) (head []byte, compression string, err error) {
	const headSize = 64
	// A pid is tried as a file too, and the working folder may be the one on which the job hangs.
	info, err := remotefs.Call(path, func() (os.FileInfo, error) { return os.Stat(path) })
	if err != nil {
		return nil, "", err
	}
	if !info.Mode().IsRegular() {
		return nil, "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack.NewReader(file)
	defer func() { _ = content.Close() }()
	if err == nil {
		head, err = io.ReadAll(io.LimitReader(content, headSize))
	}
	if err != nil {
		return nil, "", unreadableFileError{fmt.Errorf("%s: %w", path, err)}
	}
	return head, content.Format, nil
}

// mayBeCore reads e_type in an ELF header. A file that ends before it may be a core that was cut short.
func mayBeCore(header []byte) bool {
	const typeOffset, typeSize = 16, 2
	if len(header) < typeOffset+typeSize {
		return true
	}
	// One of the two bytes is zero, so this serves both byte orders.
	return header[typeOffset]|header[typeOffset+1] == byte(elf.ET_CORE)
}
