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

// FuzzSnapshot changes what lies behind the compression, and shows whatever is accepted in every view.
func FuzzSnapshot(f *testing.F) {
	decoder, _ := zstd.NewReader(nil)
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	for _, path := range []string{"../../examples/halo.snapshot", "../../testdata/format1/hybrid.snapshot"} {
		data, err := os.ReadFile(path)
		_, packed, _ := bytes.Cut(data, []byte("\n"))
		if data, _ = decoder.DecodeAll(packed, nil); len(data) == 0 {
			f.Fatal(path, err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, blocks []byte) {
		s, err := snapshot.Read(bytes.NewReader(encoder.EncodeAll(blocks, []byte("rankscope snapshot 1\n"))))
		// Larger ones only take longer.
		if err != nil || s.Size() > 1000 {
			return
		}
		options, ignore := render.Options{All: true, Logical: true}, func(trace.Problem) {}
		for _, show := range []func(io.Writer, *snapshot.Snapshot, *diagnose.Report, render.Options) error{render.WhyText, render.WhyJSON, render.WhyDot} {
			_ = show(io.Discard, s, diagnose.Explain(s), options)
		}
		for _, show := range []func(io.Writer, *snapshot.Snapshot, render.Options) error{render.QueuesText, render.QueuesJSON, render.ThreadsText, render.ThreadsJSON, render.StacksText, render.StacksJSON} {
			_ = show(io.Discard, s, options)
		}
		if err := (render.Report{Snapshot: s}).HTML(io.Discard); err != nil {
			t.Error(err)
		}
		_ = render.NewFabric(s).Text(io.Discard, options)
		_ = trace.Copy(t.Context(), render.NewTraceStats(ignore), timeline.Of(s))
		if actions, err := ti.FromSnapshot(s, ignore); err == nil {
			_ = trace.Copy(t.Context(), ti.NewWriter(io.Discard, ignore), actions)
		}
	})
}
