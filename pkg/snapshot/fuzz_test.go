package snapshot_test

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/render/dot"
	"github.com/rankscope/rankscope/internal/render/html"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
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
	options := view.Options{All: true, Logical: true}
	report := diagnose.Explain(s)
	_ = text.Why(io.Discard, s, report, options)
	_ = json.Why(io.Discard, s, report, options)
	_ = dot.Why(io.Discard, s, report, options)
	_ = text.Queues(io.Discard, s, options)
	_ = json.Queues(io.Discard, s, options)
	_ = text.Threads(io.Discard, s, options)
	_ = json.Threads(io.Discard, s, options)
	_ = text.Stacks(io.Discard, s, options)
	_ = json.Stacks(io.Discard, s, options)
	_ = text.Fabric(io.Discard, view.NewFabric(s), options)
	check(t, html.Write(io.Discard, html.Report{Snapshot: s}))

	ignore := func(trace.Problem) {}
	_ = trace.Copy(t.Context(), view.NewTraceStats(ignore), timeline.Of(s))
	if actions, err := ti.FromSnapshot(s, ignore); err == nil {
		_ = trace.Copy(t.Context(), ti.NewWriter(io.Discard, ignore), actions)
	}
}
