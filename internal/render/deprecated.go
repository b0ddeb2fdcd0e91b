// Package render has only the old names of what is now in its folders view, text, json, dot and html.
package render

import (
	"io"

	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/dot"
	"github.com/rankscope/rankscope/internal/render/html"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Deprecated: use json.Schema.
const Schema = json.Schema

// Deprecated: use view.Options.
type Options = view.Options

// Deprecated: use view.Job.
type Job = view.Job

// Deprecated: use view.JobProcess.
type JobProcess = view.JobProcess

// Deprecated: use view.SlurmJob.
type SlurmJob = view.SlurmJob

// Deprecated: use html.Timeline.
type Timeline = html.Timeline

// Deprecated: use view.Printable.
var Printable = view.Printable

// Deprecated: use view.Warnings.
var Warnings = view.Warnings

// Deprecated: use dot.Why.
var WhyDot = dot.Why

// Deprecated: use text.NewTraceDump.
var DumpText = text.NewTraceDump

// Deprecated: use json.NewTraceDump.
var DumpJSON = json.NewTraceDump

// Deprecated: use text.WatchScreen.
var WatchScreen = text.WatchScreen

// Deprecated: use text.WatchLine.
var WatchLine = text.WatchLine

// Deprecated: use html.NewTimeline.
var NewTimeline = html.NewTimeline

// Deprecated: use text.RemoteJobs.
var RemoteJobsText = text.RemoteJobs

// Deprecated: use text.Layouts.
var LayoutsText = text.Layouts

// Deprecated: use text.Why.
var WhyText = text.Why

// Deprecated: use json.Why.
var WhyJSON = json.Why

// Deprecated: use text.Queues.
var QueuesText = text.Queues

// Deprecated: use json.Queues.
var QueuesJSON = json.Queues

// Deprecated: use text.Threads.
var ThreadsText = text.Threads

// Deprecated: use json.Threads.
var ThreadsJSON = json.Threads

// Deprecated: use text.Stacks.
var StacksText = text.Stacks

// Deprecated: use json.Stacks.
var StacksJSON = json.Stacks

// Deprecated: use text.Capture.
var CaptureText = text.Capture

// Deprecated: use json.Capture.
var CaptureJSON = json.Capture

// Deprecated: use text.Jobs.
var JobsText = text.Jobs

// Deprecated: use json.Jobs.
var JobsJSON = json.Jobs

// Deprecated: use json.Write.
func JSON[T any](w io.Writer, document T) error { return json.Write(w, document) }

// Deprecated: use view.Fabric.
type Fabric view.Fabric

// Deprecated: use view.NewFabric.
func NewFabric(s *snapshot.Snapshot) Fabric { return Fabric(view.NewFabric(s)) }

// Deprecated: use text.Fabric.
func (f Fabric) Text(w io.Writer, o Options) error { return text.Fabric(w, view.Fabric(f), o) }

// Deprecated: use json.Fabric.
func (f Fabric) JSON(w io.Writer) error { return json.Fabric(w, view.Fabric(f)) }

// Deprecated: use view.TraceStats.
type TraceStats struct{ *view.TraceStats }

// Deprecated: use view.NewTraceStats.
func NewTraceStats(report trace.Report) *TraceStats { return &TraceStats{view.NewTraceStats(report)} }

// Deprecated: use text.TraceStats.
func (t *TraceStats) Text(w io.Writer, o Options) error { return text.TraceStats(w, t.TraceStats, o) }

// Deprecated: use json.TraceStats.
func (t *TraceStats) JSON(w io.Writer) error { return json.TraceStats(w, t.TraceStats) }

// Deprecated: use text.WatchSummary.
func WatchText(w io.Writer, status *watch.Status, stats *TraceStats, file string, o Options) error {
	return text.WatchSummary(w, status, stats.TraceStats, file, o)
}

// Deprecated: use json.WatchSummary.
func WatchJSON(w io.Writer, status *watch.Status, stats *TraceStats, file string) error {
	return json.WatchSummary(w, status, stats.TraceStats, file)
}

// Deprecated: use html.Report.
type Report html.Report

// Deprecated: use html.Write.
func (r Report) HTML(w io.Writer) error { return html.Write(w, html.Report(r)) }
