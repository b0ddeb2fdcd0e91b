// Package linuxabi decodes what ptrace and core files have in common, whichever the processor.
package linuxabi

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// SortThreads orders threads by id, with the main one first.
func SortThreads(threads []target.Thread, pid int) {
	order := func(thread target.Thread) int {
		if thread.ID == pid {
			return -1
		}
		return thread.ID
	}
	slices.SortStableFunc(threads, func(a, b target.Thread) int { return cmp.Compare(order(a), order(b)) })
}
