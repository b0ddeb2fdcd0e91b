// Package buildversion names the build, for the command and the C libraries alike.
package buildversion

import (
	"runtime/debug"
	"strings"
)

const release = "0.1.0"

// String adds the commit to the release, where the build has recorded it.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return release
	}
	return releaseWithCommit(info.Main.Version)
}

// releaseWithCommit takes the commit from the end of a pseudo-version, such as v0.0.0-TIME-COMMIT+dirty.
func releaseWithCommit(moduleVersion string) string {
	lastDash := strings.LastIndex(moduleVersion, "-")
	if lastDash < 0 {
		return release
	}
	commit := moduleVersion[lastDash+1:]
	return release + "+" + strings.ReplaceAll(commit, "+", ".")
}
