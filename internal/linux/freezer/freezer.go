// Package freezer tells whether a cgroup keeps a thread from running. /proc shows such a thread only as asleep.
package freezer

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// IsFrozen reports whether a process or thread is frozen, or is being frozen, by cgroups of either version.
// It is false if the cgroup is mounted nowhere in sight.
func IsFrozen(id int) bool {
	theirs := read(procfs.Path(id, "cgroup"))
	// This process runs, so its own cgroups are not frozen.
	return theirs != read("/proc/self/cgroup") && ownMounts().freeze(theirs)
}

var ownMounts = sync.OnceValue(func() mounts { return parseMounts(read("/proc/self/mountinfo")) })

// mounts are those of the two hierarchies that can freeze.
type mounts struct {
	v1, v2 []mount
}

// mount shows the cgroup root, and those below it, in a folder.
type mount struct {
	root, folder string
}

func parseMounts(mountinfo string) mounts {
	const rootField, folderField = 3, 4
	const typeField, optionsField = 0, 2
	var found mounts
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		place := strings.Fields(before)
		system := strings.Fields(after)
		if len(place) <= folderField || len(system) <= optionsField {
			continue
		}
		m := mount{root: place[rootField], folder: place[folderField]}
		switch {
		case system[typeField] == "cgroup2":
			found.v2 = append(found.v2, m)
		case system[typeField] == "cgroup" && namesFreezer(system[optionsField]):
			found.v1 = append(found.v1, m)
		}
	}
	return found
}

func namesFreezer(list string) bool { return slices.Contains(strings.Split(list, ","), "freezer") }

// freeze takes the text of /proc/PID/cgroup, whose lines are ID:CONTROLLERS:PATH.
func (m mounts) freeze(memberships string) bool {
	for line := range strings.Lines(memberships) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, cgroup, _ := strings.Cut(rest, ":")
		if controllers == "" && slices.ContainsFunc(foldersOf(cgroup, m.v2), isFrozenV2) {
			return true
		}
		if namesFreezer(controllers) && slices.ContainsFunc(foldersOf(cgroup, m.v1), isFrozenV1) {
			return true
		}
	}
	return false
}

// foldersOf gives those of a cgroup and its ancestors, as far as they are mounted.
func foldersOf(cgroup string, mounted []mount) []string {
	var folders []string
	for _, m := range mounted {
		below, err := filepath.Rel(m.root, cgroup)
		if err != nil || !filepath.IsLocal(below) {
			continue
		}
		for ; below != "."; below = filepath.Dir(below) {
			folders = append(folders, filepath.Join(m.folder, below))
		}
		folders = append(folders, m.folder)
	}
	return folders
}

func isFrozenV1(folder string) bool {
	state := read(folder + "/freezer.state")
	return state == "FROZEN\n" || state == "FREEZING\n"
}

// isFrozenV2 needs both files. The request shows a freeze that is under way, and the event one from above the mount.
func isFrozenV2(folder string) bool {
	return read(folder+"/cgroup.freeze") == "1\n" || strings.Contains(read(folder+"/cgroup.events"), "frozen 1")
}

func read(path string) string {
	text, _ := procfs.ReadWithoutLimit(path)
	return text
}
