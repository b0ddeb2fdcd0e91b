//go:build !linux

package timelimit

func threadID() int { return 0 }

// describeSleep cannot look at a thread here, so no call is given up.
func describeSleep(int) string { return "" }
