package snapshot_test

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

// These are of format 1.
var seedPaths = []string{"../../examples/halo.snapshot", "../../testdata/format1/hybrid.snapshot"}

const firstLineOfFormat1 = "rankscope snapshot 1\n"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FuzzFormat1 changes what lies behind the compression.
func FuzzFormat1(f *testing.F) {
	decoder, err := zstd.NewReader(nil)
	check(f, err)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	check(f, err)
	for _, path := range seedPaths {
		file, err := os.ReadFile(path)
		check(f, err)
		blocks, err := decoder.DecodeAll(file[len(firstLineOfFormat1):], nil)
		check(f, err)
		f.Add(blocks)
	}
	f.Fuzz(func(t *testing.T, blocks []byte) {
		showIfAccepted(t, encoder.EncodeAll(blocks, []byte(firstLineOfFormat1)))
	})
}

// FuzzFormat2 changes what lies behind the compression.
func FuzzFormat2(f *testing.F) {
	for _, path := range seedPaths {
		s, err := snapshot.Load(path)
		check(f, err)
		var file bytes.Buffer
		check(f, s.Write(&file))
		f.Add(snapshot.UnpackedBlocks(file.Bytes())[0])
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		showIfAccepted(t, snapshot.FileOfBlocks(block))
	})
}

// showIfAccepted holds that no view panics on what Read accepts. A view may refuse a snapshot that lacks its subject.
func showIfAccepted(t *testing.T, file []byte) {
	s, err := snapshot.Read(bytes.NewReader(file))
	// Larger ones only take longer.
	if err != nil || s.Size() > 1000 {
		return
	}
	options := render.Options{All: true, Logical: true}
	report := diagnose.Explain(s)
	_ = render.WhyText(io.Discard, s, report, options)
	_ = render.WhyJSON(io.Discard, s, report, options)
	_ = render.WhyDot(io.Discard, s, report, options)
	_ = render.QueuesText(io.Discard, s, options)
	_ = render.QueuesJSON(io.Discard, s, options)
	_ = render.ThreadsText(io.Discard, s, options)
	_ = render.ThreadsJSON(io.Discard, s, options)
	_ = render.StacksText(io.Discard, s, options)
	_ = render.StacksJSON(io.Discard, s, options)
	_ = render.NewFabric(s).Text(io.Discard, options)
	check(t, render.Report{Snapshot: s}.HTML(io.Discard))

	ignore := func(trace.Problem) {}
	_ = trace.Copy(t.Context(), render.NewTraceStats(ignore), timeline.Of(s))
	if actions, err := ti.FromSnapshot(s, ignore); err == nil {
		_ = trace.Copy(t.Context(), ti.NewWriter(io.Discard, ignore), actions)
	}
}
