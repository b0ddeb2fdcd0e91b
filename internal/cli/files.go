package cli

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/base/unpack"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// targets are the command's arguments by kind. At most one kind is present.
type targets struct {
	pids             []int
	cores, snapshots []string
	// inFolder says that some were not named one by one.
	inFolder bool
}

type fileKind int

const (
	otherFile fileKind = iota
	coreFile
	snapshotFile
)

var errOtherFile = errors.New("not a core file or a rankscope snapshot")

// unreadableFile may be a core, so it is not passed over in silence.
type unreadableFile struct{ error }

// classify knows a file by its content. For any other file, the error says what it is.
func classify(path string) (fileKind, error) {
	info, err := os.Stat(path)
	if err != nil {
		return otherFile, err
	}
	if !info.Mode().IsRegular() {
		return otherFile, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return otherFile, err
	}
	defer func() { _ = file.Close() }()
	content, err := unpack.NewReader(file)
	defer func() { _ = content.Close() }()
	var head []byte
	if err == nil {
		head, err = io.ReadAll(io.LimitReader(content, 64))
	}
	const typeOffset = 16
	what := "something else"
	switch {
	case err != nil:
		return otherFile, unreadableFile{fmt.Errorf("%s: %w", path, err)}
	case snapshot.HasHeader(head):
		return snapshotFile, nil
	case len(head) == 0:
		what = "empty. If it was to be a core, check `ulimit -c` and the free disk space"
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)):
		// The type is 16 bits wide, in either byte order.
		if len(head) < typeOffset+2 || head[typeOffset]|head[typeOffset+1] == byte(elf.ET_CORE) {
			return coreFile, nil
		}
		what = "a program or a library. Give the pid of the running job, or its core files"
	case content.Format != "":
		what = "something else in " + content.Format + " form. An archive must be unpacked first"
	}
	return otherFile, fmt.Errorf("%s is %w: it is %s", path, errOtherFile, what)
}

func (t *targets) addFile(path string) error {
	kind, err := classify(path)
	switch kind {
	case coreFile:
		t.cores = append(t.cores, filepath.Clean(path))
	case snapshotFile:
		t.snapshots = append(t.snapshots, filepath.Clean(path))
	case otherFile:
	}
	return err
}

// addFolder takes a folder's cores or, if it has none, its snapshots.
func (a *app) addFolder(t *targets, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var found targets
	for _, entry := range entries {
		err := found.addFile(filepath.Join(folder, entry.Name()))
		info, statErr := entry.Info()
		if _, unreadable := errors.AsType[unreadableFile](err); unreadable || errors.Is(err, fs.ErrPermission) || statErr == nil && info.Size() == 0 && strings.HasPrefix(entry.Name(), "core") {
			a.say("warning: " + err.Error())
		}
	}
	if len(found.cores) > 0 {
		found.snapshots = nil
	} else if len(found.snapshots) == 0 {
		return fmt.Errorf("the folder %s holds no core file and no snapshot", folder)
	}
	t.cores, t.snapshots, t.inFolder = append(t.cores, found.cores...), append(t.snapshots, found.snapshots...), true
	return nil
}

func (a *app) parseTargets(args []string) (targets, error) {
	var t targets
	for _, arg := range args {
		info, err := os.Stat(arg)
		kind, _ := classify(arg)
		// A number is a pid unless a core or a snapshot has that name.
		if pid, numberErr := strconv.ParseUint(arg, 10, 63); numberErr == nil && kind == otherFile {
			t.pids = append(t.pids, int(pid))
			continue
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = fmt.Errorf("%s: no such file or folder, and it is not a process id", arg)
		case err == nil && info.IsDir():
			err = a.addFolder(&t, arg)
		case err == nil:
			err = t.addFile(arg)
		}
		if err != nil {
			return t, err
		}
	}
	slices.Sort(t.cores)
	slices.Sort(t.snapshots)
	t.cores, t.snapshots = slices.Compact(t.cores), slices.Compact(t.snapshots)
	if min(len(t.pids), 1)+min(len(t.cores), 1)+min(len(t.snapshots), 1) > 1 {
		return t, usageError{errors.New("give process ids, or core files, or snapshots, but not a mixture")}
	}
	return t, nil
}

func loadSnapshots(paths []string) (*snapshot.Snapshot, error) {
	parts := make([]*snapshot.Snapshot, len(paths))
	for i, path := range paths {
		var err error
		if parts[i], err = snapshot.Load(path); err != nil {
			return nil, err
		}
	}
	return snapshot.Merge(parts...)
}
