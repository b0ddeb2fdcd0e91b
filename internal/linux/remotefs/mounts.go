// Package remotefs keeps rankscope from hanging on a file system whose server does not answer.
//
// Files on local file systems are used directly. Each call on any other has a time limit.
package remotefs

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// Mount is a file system that has a server.
type Mount struct {
	// Device is like "0:52".
	Device string
	Point  string
	Type   string
	// root leads to the root of the process that sees the mount.
	root string
}

// localTypes need no server.
var localTypes = []string{
	"autofs", "binfmt_misc", "bpf", "btrfs", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "devtmpfs",
	"efivarfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "fusectl", "hugetlbfs", "mqueue", "nsfs", "overlay", "proc",
	"pstore", "ramfs", "rootfs", "securityfs", "selinuxfs", "squashfs", "sysfs", "tmpfs", "tracefs", "vfat",
	"xfs", "zfs",
}

// memory is how long a table of mounts, or the answer of a server, is relied on.
const memory = 5 * time.Second

type table struct {
	mounts []Mount
	read   time.Time
}

// tables has a table for each process, and for each namespace. The ranks of a job share one, which can be long.
var tables sync.Map

// recall gives the table that is kept under a key, or else reads and keeps one.
func recall(key string, read func() table) table {
	stored, _ := tables.Load(key)
	known, _ := stored.(table)
	if time.Since(known.read) > memory {
		known = read()
		tables.Store(key, known)
	}
	return known
}

func tableOf(id int) table {
	read := func() table {
		all, err := procfs.Mounts(id)
		if err != nil {
			return table{}
		}
		return table{mounts: withServers(all), read: time.Now()}
	}
	link := procfs.Path(id, "ns/mnt")
	return recall(link, func() table {
		namespace, _ := os.Readlink(link)
		return recall(cmp.Or(namespace, link), read)
	})
}

// Mounts lists those with a server that a process or thread sees, the latest first.
func Mounts(id int) []Mount {
	mounts := slices.Clone(tableOf(id).mounts)
	for i := range mounts {
		mounts[i].root = procfs.Path(id, "root")
	}
	return mounts
}

func withServers(all []procfs.Mount) []Mount {
	var mounts []Mount
	for _, mount := range slices.Backward(all) {
		if !slices.Contains(localTypes, mount.Type) {
			mounts = append(mounts, Mount{Device: mount.Device, Point: mount.Point, Type: mount.Type})
		}
	}
	return mounts
}

// mountOf gives the mount with a server that a path leads into, or nil. It touches none.
func mountOf(file string) *Mount {
	id, file := resolveProcess(file)
	mounts := Mounts(id)
	if len(mounts) == 0 {
		return nil
	}
	// The kernel follows no more links either.
	const mostLinks = 40
	for range mostLinks {
		mount, redirected := follow(mounts, file)
		if redirected == "" {
			return mount
		}
		file = redirected
	}
	return nil
}

// resolveProcess turns a path that may be relative, or lead through a link in /proc, into an absolute one of a process.
func resolveProcess(file string) (id int, absolute string) {
	if !path.IsAbs(file) {
		file = procfs.Path(os.Getpid(), "cwd/"+file)
	}
	inProc, _ := strings.CutPrefix(file, "/proc/")
	number, rest, _ := strings.Cut(inProc, "/")
	id, err := strconv.Atoi(number)
	if err != nil {
		return os.Getpid(), path.Clean(file)
	}
	link, below, _ := strings.Cut(rest, "/")
	if link == "map_files" {
		link = rest
		below = ""
	}
	if link == "root" {
		return id, path.Join("/", below)
	}
	destination, _ := os.Readlink(procfs.Path(id, link))
	return id, path.Join("/", destination, below)
}

// follow goes along a path until it meets a mount with a server, or a symbolic link, which gives another path.
func follow(mounts []Mount, file string) (found *Mount, redirected string) {
	reached := "/"
	for name := range strings.SplitSeq(file, "/") {
		reached = path.Join(reached, name)
		if slices.ContainsFunc(mounts, func(mount Mount) bool { return mount.Point == reached }) {
			return innermost(mounts, file), ""
		}
		destination, err := os.Readlink(mounts[0].root + reached)
		if err != nil || reached == "/" {
			continue
		}
		if !path.IsAbs(destination) {
			destination = path.Join(path.Dir(reached), destination)
		}
		return nil, path.Join(destination, strings.TrimPrefix(file, reached))
	}
	return nil, ""
}

func innermost(mounts []Mount, file string) *Mount {
	var found *Mount
	for i := range mounts {
		mount := &mounts[i]
		holdsFile := strings.HasPrefix(file+"/", strings.TrimSuffix(mount.Point, "/")+"/")
		if holdsFile && (found == nil || len(mount.Point) > len(found.Point)) {
			found = mount
		}
	}
	return found
}
