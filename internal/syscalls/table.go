package syscalls

import "strings"

// signature reads the operands and the time limit of one call. The numbers below are positions of arguments.
type signature func(*decoder)

var signatures = tableOf([]row{
	{read: reads(0), names: "read readv pread64 preadv preadv2 readahead getdents getdents64"},
	{read: reads(0), names: "recvfrom recvmsg accept accept4"},
	{read: reads(0), names: "close fstat fstatfs lseek ioctl fchdir fchmod fchown fadvise64 fgetxattr flistxattr"},
	{read: writes(0), names: "write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg"},
	{read: writes(0), names: "fsync fdatasync syncfs sync_file_range ftruncate fallocate fsetxattr fremovexattr"},
	{read: all(reads(0), timespec(4)), names: "recvmmsg"},
	{read: all(reads(0), untilRealTime(4)), names: "mq_timedreceive"},
	{read: all(writes(0), untilRealTime(4)), names: "mq_timedsend"},
	{read: all(reads(1), writes(0)), names: "sendfile"},
	{read: all(reads(0), writes(1)), names: "tee"},
	{read: all(reads(0), writes(2)), names: "splice copy_file_range"},
	{read: watches(0), names: "vmsplice"},
	{read: reads(1), names: "dup2 dup3"},
	{read: (*decoder).connect, names: "connect"},

	{read: all(pathIn(0), opensFor(1)), names: "open"},
	{read: all(pathAt(0, 1), opensFor(2)), names: "openat"},
	{read: all(pathAt(0, 1), (*decoder).openHow), names: "openat2"},
	{read: all(pathIn(0), (*decoder).markAsWritten), names: "creat"},
	{read: pathIn(0), names: "stat lstat statfs access readlink chdir execve truncate mkdir rmdir unlink mknod"},
	{read: pathIn(0), names: "chmod chown lchown utime utimes"},
	{read: pathIn(0), names: "getxattr lgetxattr setxattr lsetxattr listxattr llistxattr removexattr lremovexattr"},
	{read: pathIn(1), names: "symlink"},
	{read: pathAt(0, 1), names: "newfstatat statx faccessat faccessat2 readlinkat execveat mkdirat unlinkat mknodat"},
	{read: pathAt(0, 1), names: "fchmodat fchmodat2 fchownat utimensat"},
	{read: pathAt(1, 2), names: "symlinkat"},
	{read: all(pathIn(0), pathIn(1)), names: "rename link"},
	{read: all(pathAt(0, 1), pathAt(2, 3)), names: "renameat renameat2 linkat"},

	{read: all((*decoder).pollSet, milliseconds(2)), names: "poll"},
	{read: all((*decoder).pollSet, timespec(2)), names: "ppoll"},
	{read: all((*decoder).selectSets, timeval(4)), names: "select"},
	{read: all((*decoder).selectSets, timespec(4)), names: "pselect6"},
	{read: all((*decoder).epollSet, milliseconds(3)), names: "epoll_wait epoll_pwait"},
	{read: all((*decoder).epollSet, timespec(3)), names: "epoll_pwait2"},

	{read: (*decoder).flock, names: "flock"},
	{read: (*decoder).fcntl, names: "fcntl"},

	{read: (*decoder).wait4, names: "wait4"},
	{read: (*decoder).waitid, names: "waitid"},
	{read: (*decoder).vfork, names: "vfork"},
	{read: (*decoder).clone, names: "clone"},
	{read: (*decoder).clone3, names: "clone3"},

	{read: (*decoder).semaphores, names: "semop"},
	{read: all((*decoder).semaphores, timespec(3)), names: "semtimedop"},
	{read: (*decoder).messageQueue, names: "msgrcv"},
	{read: all((*decoder).messageQueue, (*decoder).markAsWritten), names: "msgsnd"},

	{read: timespec(0), names: "nanosleep"},
	{read: (*decoder).clockSleep, names: "clock_nanosleep"},
	{read: (*decoder).futex, names: "futex"},
	{read: timespec(2), names: "rt_sigtimedwait"},
	{read: timespec(4), names: "io_getevents io_pgetevents"},
})

type row struct {
	read signature
	// names are separated by spaces.
	names string
}

func tableOf(rows []row) map[string]signature {
	table := map[string]signature{}
	for _, row := range rows {
		for name := range strings.FieldsSeq(row.names) {
			table[name] = row.read
		}
	}
	return table
}

func all(parts ...signature) signature {
	return func(d *decoder) {
		for _, read := range parts {
			read(d)
		}
	}
}
