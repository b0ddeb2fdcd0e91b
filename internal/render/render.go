// Package render prints snapshots and verdicts as text for people and as JSON.
package render

import (
	"fmt"
	"path"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Schema is the version of every JSON document.
const Schema = 1

// Options are the choices that all views share.
type Options struct {
	// Ranks, if not nil, limits the processes that are listed.
	Ranks rankset.Set
	// All turns off folding, cutting and hiding.
	All bool
	// Internal also shows the MPI library's own requests.
	Internal bool
	// Logical continues the stack of an OpenMP worker into the thread that opened its region.
	Logical bool
	Colour  bool
}

func (o Options) lists(p *snapshot.Process) bool {
	return p.State != snapshot.Unreadable && (o.Ranks == nil || p.Rank.IsNumber() && o.Ranks.Contains(int(p.Rank)))
}

// listed returns the processes of the last pass that a view shows.
func (o Options) listed(s *snapshot.Snapshot) []*snapshot.Process {
	var processes []*snapshot.Process
	for i := range s.Latest() {
		if p := &s.Latest()[i]; o.lists(p) {
			processes = append(processes, p)
		}
	}
	return processes
}

func count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", n, plural)
}

func siteText(site snapshot.Site) string {
	text := site.Function
	if site.File != "" && site.Line != 0 {
		text = fmt.Sprintf("%s:%d %s", path.Base(site.File), site.Line, text)
	}
	return orDash(strings.TrimSpace(text))
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
