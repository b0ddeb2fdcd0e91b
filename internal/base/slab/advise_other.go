//go:build !linux

package slab

func adviseHugePages([]byte) {}
