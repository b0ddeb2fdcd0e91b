package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type fabricFlags struct {
	sysfs    string
	interval time.Duration
	count    uint
}

func (a *app) fabricCommand() *cobra.Command {
	f := &fabricFlags{}
	command := &cobra.Command{
		Use:   "fabric [SNAPSHOT...]",
		Short: "Show InfiniBand ports and their counters",
		Long: `Show this node's InfiniBand and other RDMA ports with their counters, or those that
snapshots hold. Counters include all traffic of a port, not only one job's.`,
		Example: `  rankscope fabric
  rankscope fabric --interval 5s
  rankscope fabric hang.snapshot`,
		RunE: a.action(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				return a.showSavedFabric(args)
			}
			return a.showLiveFabric(ctx, f)
		}),
	}
	flags := command.Flags()
	addSysfsFlag(flags, &f.sysfs)
	flags.Var(durationFlag{&f.interval}, "interval", "measure for this long, and show the rates")
	flags.UintVar(&f.count, "count", 1, "how many intervals to show, or 0 to go on until interrupted")
	return command
}

func (a *app) showSavedFabric(paths []string) error {
	s, err := job.LoadSnapshots(paths)
	if err != nil {
		return err
	}
	return a.printFabric(view.NewFabric(s), "The snapshot holds no InfiniBand or other RDMA port.")
}

func (a *app) showLiveFabric(ctx context.Context, f *fabricFlags) error {
	if f.sysfs != defaultSysfs && !isFolder(f.sysfs) {
		return fmt.Errorf("%s is not a folder. --sysfs names one that holds class/infiniband", f.sysfs)
	}
	for shown := uint(0); f.count == 0 || shown < f.count; shown++ {
		measured, err := measureFabric(ctx, f.sysfs, f.interval)
		// An interrupt is the usual end of a series.
		if shown > 0 && ctx.Err() != nil {
			return nil
		}
		if err != nil && !errors.Is(err, fabric.ErrNoPorts) {
			return err
		}
		if err := a.printFabric(measured, "This machine has no InfiniBand or other RDMA port."); err != nil {
			return err
		}
		if f.interval == 0 || len(measured.Nodes) == 0 {
			break
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// measureFabric reads this node's ports until an interval has passed since the first reading.
func measureFabric(ctx context.Context, sysfs string, interval time.Duration) (view.Fabric, error) {
	// A 32-bit counter must not wrap twice between readings.
	const longestStep = time.Second / 4
	host, _ := os.Hostname()
	meter := &fabric.Meter{}
	var end time.Time
	for {
		ports, err := fabric.Read(sysfs)
		if err != nil {
			return view.Fabric{}, err
		}
		now := time.Now()
		meter.Add(now, ports)
		if end.IsZero() {
			end = now.Add(interval)
		}
		if !now.Before(end) {
			return view.Fabric{
				Nodes:  []snapshot.Node{{Host: host, Time: now, Ports: ports}},
				Meters: map[string]*fabric.Meter{host: meter},
			}, nil
		}
		select {
		case <-ctx.Done():
			return view.Fabric{}, ctx.Err()
		case <-time.After(min(longestStep, end.Sub(now))):
		}
	}
}

func (a *app) printFabric(f view.Fabric, ifNoPorts string) error {
	switch {
	case a.wantsJSON():
		return json.Fabric(a.stdout, f)
	case len(f.Nodes) == 0:
		return a.printLine(ifNoPorts)
	default:
		return text.Fabric(a.stdout, f, a.textOptions())
	}
}
