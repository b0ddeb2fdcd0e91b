package job

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/inspect"
)

// fakeSqueue makes the only squeue one that lists a running job of the user's on each of some lists of nodes.
// Their ids count from 1.
func fakeSqueue(t *testing.T, nodeLists ...string) {
	account, err := user.Current()
	must(t, err)
	script := "#!/bin/sh\n"
	for i, nodes := range nodeLists {
		id := i + 1
		script += fmt.Sprintf("echo '%d|%d|%s|RUNNING|0|%s|name'\n", id, id, account.Username, nodes)
	}
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "squeue"), []byte(script), 0o700))
	t.Setenv("PATH", folder)
}

func TestHostsAndHostfilesAreJoinedWithEachHostOnce(t *testing.T) {
	inFolderWith(t, map[string]string{"hosts": "n2 slots=4\nn3\n"})
	hosts, err := Nodes{Hosts: []string{"n[1-2]"}, Hostfiles: []string{"hosts"}}.HostNames()
	must(t, err)
	same(t, "hosts", []string{"n1", "n2", "n3"}, hosts)
}

func TestASlurmIDGivesTheNodesAndTheStep(t *testing.T) {
	fakeSqueue(t, "far[1-2]")
	nodes := Nodes{Timeout: time.Minute}.InSlurmJob("1.3")
	remote, err := nodes.connect(t.Context(), nil, inspect.Options{}, &recorder{})
	must(t, err)
	same(t, "nodes", []string{"far1", "far2"}, remote.Nodes)
	same(t, "step", "3", remote.Step)
}

func TestTheOnlySlurmJobIsMeantUnlessThisNodeIsInIt(t *testing.T) {
	fakeSqueue(t, "far1")
	id, err := onlyAllocation(t.Context(), time.Minute, &recorder{})
	must(t, err)
	same(t, "id", "1", id)

	host, err := os.Hostname()
	must(t, err)
	shortName, _, _ := strings.Cut(host, ".")
	fakeSqueue(t, "far1,"+shortName)
	if _, err := onlyAllocation(t.Context(), time.Minute, &recorder{}); !errors.Is(err, errNoLocalJob) {
		t.Errorf("the error is %v", err)
	}
}

func TestTwoSlurmJobsNeedAChoice(t *testing.T) {
	fakeSqueue(t, "far1", "far2")
	_, err := onlyAllocation(t.Context(), time.Minute, &recorder{})
	failsWith(t, err, "you have 2 running Slurm jobs")
}

func TestAMachineWithoutSlurmGetsNoWarning(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var observer recorder
	same(t, "allocations", nil, runningAllocations(t.Context(), time.Minute, &observer))
	same(t, "warnings", nil, observer.warnings)
}

func TestATrackerPrefersGivenHostsToTheAllocationAroundIt(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "4711")
	given := Nodes{Hosts: []string{"far1"}}
	same(t, "with hosts", []Nodes{given}, (&Tracker{nodes: given}).nodesOfLaunchers(t.Context()))
	same(t, "without", []Nodes{{SlurmID: new("4711")}}, (&Tracker{}).nodesOfLaunchers(t.Context()))
}
