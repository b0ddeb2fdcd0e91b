package amd64

import (
	"encoding/binary"
	"strconv"

	"github.com/rankscope/rankscope/pkg/target"
)

// syscallNames has the calls that can sleep for long, by their numbers.
var syscallNames = map[int]string{
	0: "read", 1: "write", 2: "open", 3: "close", 4: "stat", 5: "fstat", 6: "lstat", 7: "poll", 8: "lseek", 9: "mmap",
	10: "mprotect", 11: "munmap", 12: "brk", 16: "ioctl", 17: "pread64", 18: "pwrite64", 19: "readv", 20: "writev",
	21: "access", 23: "select", 25: "mremap", 26: "msync", 28: "madvise", 33: "dup2", 34: "pause", 35: "nanosleep",
	40: "sendfile", 42: "connect", 43: "accept", 44: "sendto", 45: "recvfrom", 46: "sendmsg", 47: "recvmsg",
	56: "clone", 57: "fork", 58: "vfork", 59: "execve", 60: "exit", 61: "wait4", 65: "semop", 69: "msgsnd",
	70: "msgrcv", 72: "fcntl", 73: "flock", 74: "fsync", 75: "fdatasync", 76: "truncate", 77: "ftruncate",
	78: "getdents", 80: "chdir", 81: "fchdir", 82: "rename", 83: "mkdir", 84: "rmdir", 85: "creat", 86: "link",
	87: "unlink", 88: "symlink", 89: "readlink", 90: "chmod", 91: "fchmod", 92: "chown", 93: "fchown", 94: "lchown",
	128: "rt_sigtimedwait", 130: "rt_sigsuspend", 132: "utime", 133: "mknod", 137: "statfs", 138: "fstatfs",
	149: "mlock", 151: "mlockall", 162: "sync", 187: "readahead", 188: "setxattr", 189: "lsetxattr", 190: "fsetxattr",
	191: "getxattr", 192: "lgetxattr", 193: "fgetxattr", 194: "listxattr", 195: "llistxattr", 196: "flistxattr",
	197: "removexattr", 198: "lremovexattr", 199: "fremovexattr", 202: "futex", 208: "io_getevents", 209: "io_submit",
	217: "getdents64", 219: "restart_syscall", 220: "semtimedop", 221: "fadvise64", 230: "clock_nanosleep",
	231: "exit_group", 232: "epoll_wait", 235: "utimes", 242: "mq_timedsend", 243: "mq_timedreceive", 247: "waitid",
	257: "openat", 258: "mkdirat", 259: "mknodat", 260: "fchownat", 262: "newfstatat", 263: "unlinkat",
	264: "renameat", 265: "linkat", 266: "symlinkat", 267: "readlinkat", 268: "fchmodat", 269: "faccessat",
	270: "pselect6", 271: "ppoll", 275: "splice", 276: "tee", 277: "sync_file_range", 278: "vmsplice",
	280: "utimensat", 281: "epoll_pwait", 285: "fallocate", 288: "accept4", 292: "dup3", 295: "preadv",
	296: "pwritev", 299: "recvmmsg", 306: "syncfs", 307: "sendmmsg", 310: "process_vm_readv",
	311: "process_vm_writev", 316: "renameat2", 318: "getrandom", 322: "execveat", 326: "copy_file_range",
	327: "preadv2", 328: "pwritev2", 332: "statx", 333: "io_pgetevents", 426: "io_uring_enter", 435: "clone3",
	437: "openat2", 439: "faccessat2", 441: "epoll_pwait2", 449: "futex_waitv", 452: "fchmodat2",
}

// SyscallName implements [arch.KernelABI].
func (Processor) SyscallName(memory target.Memory, registers *target.Registers) string {
	number := registers.Syscall
	if !registers.InSyscall || number == sysRestartSyscall {
		number = numberInCode(memory, registers)
	}
	if number < 0 {
		return ""
	}
	if name, known := syscallNames[number]; known {
		return name
	}
	return "system call " + strconv.Itoa(number)
}

// numberInCode finds the number of a call that the kernel resumes, or that a debugger hides. It may give -1.
func numberInCode(memory target.Memory, registers *target.Registers) int {
	const moveToEAX = 0xb8
	instruction := registers.PC - syscallLength
	if !registers.InSyscall && isSyscallInstruction(memory, registers.PC) {
		instruction = registers.PC
	}
	var move [5]byte
	isReadable := memory.ReadMemory(move[:], instruction.Add(-int64(len(move)))) == nil
	number := int(binary.LittleEndian.Uint32(move[1:]))
	switch {
	case isReadable && move[0] == moveToEAX && syscallNames[number] != "":
		return number
	case registers.InSyscall:
		return registers.Syscall
	case instruction == registers.PC && showsSyscall(registers):
		return int(registers.General[rax])
	default:
		return -1
	}
}
