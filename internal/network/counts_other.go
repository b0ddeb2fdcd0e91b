//go:build !linux

package network

func readByteCounts() map[uint64]uint64 { return nil }
