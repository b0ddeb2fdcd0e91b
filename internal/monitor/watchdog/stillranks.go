package watchdog

// This file reports ranks that stand still while others go on talking.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// reportStillRanks is for a job that has just been seen to move.
func (w *Watchdog) reportStillRanks(ctx context.Context, h *history) error {
	// Ranks that come to rest one after another must not cause a report at each pass.
	if time.Since(h.stillRanksReportedAt) < w.HangAfter || !h.hasNewStillRank(h.watch(w.HangAfter)) {
		return nil
	}
	taken, err := w.captureAlone(ctx, h)
	if taken == nil {
		return err
	}
	taken.Watch = h.watch(w.HangAfter)
	report := diagnose.Explain(taken)
	isOfStillRanks := func(f diagnose.Finding) bool { return f.Kind == diagnose.Standstill }
	if !h.hasNewStillRank(taken.Watch) || !slices.ContainsFunc(report.Findings, isOfStillRanks) {
		return nil
	}

	h.stillRanksReportedAt = time.Now()
	h.reportedStillRanks = diagnose.StillRanks(taken.Watch)
	verb := "has"
	if len(h.reportedStillRanks) > 1 {
		verb = "have"
	}
	ranks := rankset.Named("rank", diagnose.StillRanks(taken.United().Watch))
	reason := fmt.Sprintf("%s %s stood still for %v or more, while others talk", ranks, verb, w.HangAfter)
	w.report(stillRanksEvent, reason, taken, report)
	if w.KillAfter > 0 {
		w.Say(notEnded + "other ranks go on")
	}
	return nil
}

// hasNewStillRank reports whether a rank's present standstill has not been reported.
func (h *history) hasNewStillRank(watch *snapshot.Watch) bool {
	still := diagnose.StillRanks(watch)
	sinceReport := h.lastLook.Sub(h.stillRanksReportedAt)
	return slices.ContainsFunc(watch.Processes, func(p snapshot.Watched) bool {
		_, isStill := slices.BinarySearch(still, int(p.Rank))
		_, wasReported := slices.BinarySearch(h.reportedStillRanks, int(p.Rank))
		return isStill && (!wasReported || p.Still < sinceReport)
	})
}
