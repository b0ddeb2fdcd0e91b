package arm64

// syscallNames has the calls that can sleep for long, by their numbers.
var syscallNames = map[int]string{
	2: "io_submit", 4: "io_getevents", 5: "setxattr", 6: "lsetxattr", 7: "fsetxattr", 8: "getxattr", 9: "lgetxattr",
	10: "fgetxattr", 11: "listxattr", 12: "llistxattr", 13: "flistxattr", 14: "removexattr", 15: "lremovexattr",
	16: "fremovexattr", 22: "epoll_pwait", 24: "dup3", 25: "fcntl", 29: "ioctl", 32: "flock", 33: "mknodat",
	34: "mkdirat", 35: "unlinkat", 36: "symlinkat", 37: "linkat", 38: "renameat", 43: "statfs", 44: "fstatfs",
	45: "truncate", 46: "ftruncate", 47: "fallocate", 48: "faccessat", 49: "chdir", 50: "fchdir", 52: "fchmod",
	53: "fchmodat", 54: "fchownat", 55: "fchown", 56: "openat", 57: "close", 61: "getdents64", 62: "lseek",
	63: "read", 64: "write", 65: "readv", 66: "writev", 67: "pread64", 68: "pwrite64", 69: "preadv", 70: "pwritev",
	71: "sendfile", 72: "pselect6", 73: "ppoll", 75: "vmsplice", 76: "splice", 77: "tee", 78: "readlinkat",
	79: "newfstatat", 80: "fstat", 81: "sync", 82: "fsync", 83: "fdatasync", 84: "sync_file_range", 88: "utimensat",
	93: "exit", 94: "exit_group", 95: "waitid", 98: "futex", 101: "nanosleep", 115: "clock_nanosleep",
	128: "restart_syscall", 133: "rt_sigsuspend", 137: "rt_sigtimedwait", 182: "mq_timedsend", 183: "mq_timedreceive",
	188: "msgrcv", 189: "msgsnd", 192: "semtimedop", 193: "semop", 202: "accept", 203: "connect", 206: "sendto",
	207: "recvfrom", 211: "sendmsg", 212: "recvmsg", 213: "readahead", 214: "brk", 215: "munmap", 216: "mremap",
	220: "clone", 221: "execve", 222: "mmap", 223: "fadvise64", 226: "mprotect", 227: "msync", 228: "mlock",
	230: "mlockall", 233: "madvise", 242: "accept4", 243: "recvmmsg", 260: "wait4", 267: "syncfs", 269: "sendmmsg",
	270: "process_vm_readv", 271: "process_vm_writev", 276: "renameat2", 278: "getrandom", 281: "execveat",
	285: "copy_file_range", 286: "preadv2", 287: "pwritev2", 291: "statx", 292: "io_pgetevents",
	426: "io_uring_enter", 435: "clone3", 437: "openat2", 439: "faccessat2", 441: "epoll_pwait2", 449: "futex_waitv",
	452: "fchmodat2",
}
