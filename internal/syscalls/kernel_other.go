//go:build !linux

package syscalls

import "time"

func readClock(int) (time.Duration, bool) { return 0, false }

func askOfUnixSocket(uint64) (unixSocket, bool) { return unixSocket{}, false }
