package cli

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const release = "0.1.0"

// version adds the commit to the release, where the build has recorded it.
func version() string {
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

type versionDocument struct {
	Schema         int    `json:"schema"`
	Version        string `json:"version"`
	SnapshotFormat int    `json:"snapshot_format"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the snapshot format",
		Args:  cobra.NoArgs,
		RunE:  a.action(a.printVersion),
	}
}

func (a *app) printVersion(context.Context, []string) error {
	document := versionDocument{Schema: json.Schema, Version: version(), SnapshotFormat: snapshot.CurrentFormat}
	if a.wantsJSON() {
		return json.Write(a.stdout, document)
	}
	return a.printLine(fmt.Sprintf("rankscope %s, snapshot format %d", document.Version, document.SnapshotFormat))
}
