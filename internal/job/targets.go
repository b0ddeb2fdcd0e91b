package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Targets are a command's arguments by kind. At most one kind is present.
type Targets struct {
	PIDs             []int
	Cores, Snapshots []string
	// FromFolder says that some files were not named one by one.
	FromFolder bool
}

var errMixedTargets = UsageError{Err: errors.New("give process ids, or core files, or snapshots, but not a mixture")}

// ParseTargets sorts arguments into pids, cores and snapshots. A folder stands for its files.
func ParseTargets(arguments []string, observer Observer) (Targets, error) {
	var t Targets
	for _, argument := range arguments {
		if err := t.add(argument, observer); err != nil {
			return Targets{}, err
		}
	}
	slices.Sort(t.Cores)
	t.Cores = slices.Compact(t.Cores)
	slices.Sort(t.Snapshots)
	t.Snapshots = slices.Compact(t.Snapshots)

	mixesFiles := len(t.Cores) > 0 && len(t.Snapshots) > 0
	mixesPIDs := len(t.PIDs) > 0 && t.HasFiles()
	if mixesFiles || mixesPIDs {
		return Targets{}, errMixedTargets
	}
	return t, nil
}

// HasFiles reports whether the targets are cores or snapshots.
func (t *Targets) HasFiles() bool { return len(t.Cores) > 0 || len(t.Snapshots) > 0 }

func (t *Targets) add(argument string, observer Observer) error {
	// A number is a pid unless a core or a snapshot has that name.
	if pid, err := strconv.ParseUint(argument, 10, 63); err == nil && KindOf(argument) == OtherFile {
		t.PIDs = append(t.PIDs, int(pid))
		return nil
	}
	info, err := os.Stat(argument)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file or folder, and it is not a process id", argument)
	case err != nil:
		return err
	case info.IsDir():
		return t.addFolder(argument, observer)
	default:
		return t.addFile(argument)
	}
}

func (t *Targets) addFile(path string) error {
	kind, err := Classify(path)
	switch kind {
	case CoreFile:
		t.Cores = append(t.Cores, filepath.Clean(path))
	case SnapshotFile:
		t.Snapshots = append(t.Snapshots, filepath.Clean(path))
	case OtherFile:
		return err
	}
	return nil
}

// addFolder takes a folder's cores or, if it has none, its snapshots.
func (t *Targets) addFolder(folder string, observer Observer) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var found Targets
	for _, entry := range entries {
		err := found.addFile(filepath.Join(folder, entry.Name()))
		if err != nil && mayBeLostCore(entry, err) {
			observer.Warn(err.Error())
		}
	}
	switch {
	case len(found.Cores) > 0:
		t.Cores = append(t.Cores, found.Cores...)
	case len(found.Snapshots) > 0:
		t.Snapshots = append(t.Snapshots, found.Snapshots...)
	default:
		return fmt.Errorf("the folder %s holds no core file and no snapshot", folder)
	}
	t.FromFolder = true
	return nil
}

// mayBeLostCore reports whether a file that was refused could be a core that the user counts on.
func mayBeLostCore(entry fs.DirEntry, refusal error) bool {
	_, unreadable := errors.AsType[unreadableFileError](refusal)
	if unreadable || errors.Is(refusal, fs.ErrPermission) {
		return true
	}
	info, err := entry.Info()
	return err == nil && info.Size() == 0 && strings.HasPrefix(entry.Name(), "core")
}

// LoadSnapshots merges the snapshot files of one job.
func LoadSnapshots(paths []string) (*snapshot.Snapshot, error) {
	postponeCollection(paths)
	parts := make([]*snapshot.Snapshot, len(paths))
	for i, path := range paths {
		part, err := snapshot.Load(path)
		if err != nil {
			return nil, err
		}
		parts[i] = part
	}
	return snapshot.Merge(parts...)
}
