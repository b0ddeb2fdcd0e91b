package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/buildversion"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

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
	document := versionDocument{
		Schema:         json.Schema,
		Version:        buildversion.String(),
		SnapshotFormat: snapshot.CurrentFormat,
	}
	if a.wantsJSON() {
		return json.Write(a.stdout, document)
	}
	return a.printLine(fmt.Sprintf("rankscope %s, snapshot format %d", document.Version, document.SnapshotFormat))
}
