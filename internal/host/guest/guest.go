// Package guest keeps Go's runtime from taking the signals of a debugger that has loaded one of the C libraries.
// Importing it is enough.
//
// A debugger that uses ptrace blocks SIGCHLD, looks for events, and then sleeps until the signal comes. Go unblocks
// SIGCHLD in each of its own threads, and in each thread that calls it. The kernel may then give the signal to one of
// those, and the debugger sleeps for ever. guest_linux.c wraps the two places where Go takes over a thread.
package guest

// #cgo linux LDFLAGS: -Wl,--wrap=pthread_create -Wl,--wrap=crosscall2
import "C"
