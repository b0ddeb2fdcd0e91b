package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	defaultSysfs  = "/sys"
	sysfsFlagHelp = "`folder` that stands for /sys, where the fabric's counters are"
)

func (a *app) fabricCommand() *cobra.Command {
	var sysfs string
	var interval time.Duration
	var count uint
	command := &cobra.Command{
		Use: "fabric [SNAPSHOT...]", Short: "Show InfiniBand ports and their counters",
		Long: `Show this node's InfiniBand and other RDMA ports with their counters, or those that
snapshots hold. Counters include all traffic of a port, not only one job's.`,
		Example: "  rankscope fabric\n  rankscope fabric --interval 5s\n  rankscope fabric hang.snapshot",
		RunE: a.action(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				s, err := loadSnapshots(args)
				if err != nil {
					return err
				}
				return a.printFabric(render.NewFabric(s), "The snapshot holds no InfiniBand or other RDMA port.")
			}
			if info, err := os.Stat(sysfs); sysfs != defaultSysfs && (err != nil || !info.IsDir()) {
				return fmt.Errorf("%s is not a folder. --sysfs names one that holds class/infiniband", sysfs)
			}
			for done := uint(1); ; done++ {
				f, err := measureFabric(ctx, sysfs, interval)
				if done > 1 && ctx.Err() != nil {
					return nil
				}
				if err == nil || errors.Is(err, fabric.ErrNoPorts) {
					err = a.printFabric(f, "This machine has no InfiniBand or other RDMA port.")
				}
				if err != nil || done == count || interval == 0 || len(f.Nodes) == 0 {
					return err
				}
			}
		}),
	}
	flags := command.Flags()
	flags.StringVar(&sysfs, "sysfs", defaultSysfs, sysfsFlagHelp)
	flags.Var(durationFlag{&interval}, "interval", "measure for this long, and show the rates")
	flags.UintVar(&count, "count", 1, "how many intervals to show, or 0 to go on until interrupted")
	return command
}

func measureFabric(ctx context.Context, sysfs string, interval time.Duration) (render.Fabric, error) {
	// A 32-bit counter must not wrap twice between readings.
	const longestStep = time.Second / 4
	host, _ := os.Hostname()
	meter := &fabric.Meter{}
	for end := (time.Time{}); ; {
		ports, err := fabric.Read(sysfs)
		if err != nil {
			return render.Fabric{}, err
		}
		now := time.Now()
		if end.IsZero() {
			end = now.Add(interval)
		}
		if meter.Add(now, ports); !now.Before(end) {
			return render.Fabric{Nodes: []snapshot.Node{{Host: host, Time: now, Ports: ports}}, Meters: map[string]*fabric.Meter{host: meter}}, nil
		}
		select {
		case <-ctx.Done():
			return render.Fabric{}, ctx.Err()
		case <-time.After(min(longestStep, end.Sub(now))):
		}
	}
}

func (a *app) printFabric(f render.Fabric, none string) error {
	if a.json() {
		return f.JSON(a.stdout)
	} else if len(f.Nodes) > 0 {
		return f.Text(a.stdout, render.Options{Colour: a.colour()})
	}
	_, err := fmt.Fprintln(a.stdout, none)
	return err
}
