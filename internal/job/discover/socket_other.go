//go:build !linux

package discover

func (procFS) socketMaker(int, int) int { return 0 }
