package test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// supportSetUp is one way to run a row of the support table.
type supportSetUp struct {
	build testjob.MPI
	env   []string
}

// supportSetUps has each row's first two cells. `make test` runs the first set-up of each.
func supportSetUps() map[string][]supportSetUp {
	const (
		openMPI = "Open MPI 4.1, 5.0 | "
		mpich   = "MPICH 3.4 to 5.0, MVAPICH | "
	)
	mpichs := func(env []string, names ...string) []supportSetUp {
		var list []supportSetUp
		for _, name := range names {
			list = append(list, supportSetUp{build: testjob.MPICH(name), env: env})
		}
		return list
	}
	overNetwork := []string{"MPIR_CVAR_NOLOCAL=1"}
	overUCX := append(mpichs(nil, "debian-mpich"), mpichs(overNetwork, "mpich-4.3", "mpich-5.0", "mvapich")...)
	// Each provider that can be read, under each of the builds.
	overOFI := func(names ...string) []supportSetUp {
		var list []supportSetUp
		for _, name := range names {
			for _, provider := range []string{testjob.ProviderTCP, testjob.ProviderRxM, testjob.ProviderShm} {
				// MVAPICH does not start on shm.
				if name != "mvapich" || provider != testjob.ProviderShm {
					list = append(list, supportSetUp{build: testjob.MPICH(name).Over(provider)})
				}
			}
		}
		return list
	}
	overRxM := []supportSetUp{
		{build: testjob.Debian().Over(testjob.ProviderRxM)},
		{build: testjob.OpenMPI5().Over(testjob.ProviderRxM)},
	}
	overSockets := []supportSetUp{{build: testjob.MPICH("mpich-5.0").Over(testjob.ProviderSockets)}}
	laterOverOFI := overOFI("mpich-5.0", "mpich-4.3", "mvapich")
	return map[string][]supportSetUp{
		openMPI + "ob1": {{build: testjob.Debian()}, {build: testjob.OpenMPI5()}},
		openMPI + "ucx": {{build: testjob.Debian().OverUCX()}, {build: testjob.OpenMPI5().OverUCX()}},

		openMPI + "cm on rxm":                                overRxM,
		openMPI + "cm on another provider":                   {{build: testjob.Debian(), env: testjob.OverOFI()}},
		mpich + "ch3":                                        mpichs(nil, "mpich-3.4.3", "mpich-4.0.3"),
		mpich + "ch4 shared memory":                          mpichs(nil, "mpich-4.3", "mpich-5.0", "mvapich"),
		mpich + "ch4 UCX":                                    overUCX,
		"MPICH 4.3, 5.0, MVAPICH | ch4 OFI on tcp, rxm, shm": laterOverOFI,
		"MPICH 4.2 | ch4 OFI on tcp, rxm, shm":               overOFI("mpich-4.2"),
		mpich + "ch4 OFI on another provider":                overSockets,
		"MPICH, with no layout | any":                        {{build: testjob.MPICH("mpich-4.3").WithoutLayout()}},
		"Intel MPI | any":                                    {{build: testjob.Intel()}},
	}
}

// supportRow is a row of docs/support.md.
type supportRow struct {
	library   string
	transport string
	// queues has the state of the queues, and the values that receives and sends lack.
	queues  []string
	verdict []string
}

func readSupportTable(t *testing.T) []supportRow {
	var rows []supportRow
	for line := range strings.Lines(readFile(t, testjob.Source("../docs/support.md"))) {
		if strings.HasPrefix(line, "| ") && !strings.HasPrefix(line, "| Runtime") {
			cells := strings.Split(strings.Trim(line, "| \n"), " | ")
			rows = append(rows, supportRow{
				library:   cells[0],
				transport: cells[1],
				queues:    cells[2:5],
				verdict:   strings.Split(cells[5], ", "),
			})
		}
	}
	return rows
}

func TestTheSupportTableIsTrue(t *testing.T) {
	untested := supportSetUps()
	for _, row := range readSupportTable(t) {
		key := row.library + " | " + row.transport
		setUps := untested[key]
		if setUps == nil {
			t.Fatalf("nothing tests %s", key)
		}
		delete(untested, key)
		for _, s := range testjob.Tiered(setUps[:1], setUps[1:]...) {
			t.Run(row.transport+"/"+s.build.Name, func(t *testing.T) { row.verify(t, s) })
		}
	}
	same(t, "rows that the table lacks", nil, slices.Sorted(maps.Keys(untested)))
}

func (row supportRow) verify(t *testing.T, s supportSetUp) {
	operations := 900
	// libfabric's tcp provider takes in only 64 unexpected messages from each peer.
	if s.build.MPICH && s.build.Provider != "" {
		operations = 400
	}
	job := randomQueues(t, s.build, 1, operations, s.env...)
	document := expectVerdict(t, answer{Verdict: row.verdict[0]}, job.Target())
	same(t, "confirmed", slices.Contains(row.verdict, "confirmed"), document.Confirmed)
	if row.queues[0] == "unsupported" {
		contains(t, rankscope(t, "queues", job.Target()).stdout, "[0-3] unsupported")
		return
	}
	summary := compareWithPosted(t, postedRows(t, job), job.Target())
	same(t, "the state, and what receives and sends lack", row.queues, summary)
}

// queueComparison holds the queues against what the program has posted. A value may be unknown, but not wrong.
type queueComparison struct {
	// unmatched has the pending operations of each queue that no entry has shown yet.
	unmatched map[string][][]string
	// states are those of the queues that are not complete.
	states map[string]bool
	// unknown has the kinds of queue, each with a value that it has left unknown.
	unknown map[[2]string]bool
}

func queueOf(cells []string) string { return strings.Join(cells[:peerColumn], " ") }

func newQueueComparison(posted []string) queueComparison {
	c := queueComparison{unmatched: map[string][][]string{}, states: map[string]bool{}, unknown: map[[2]string]bool{}}
	for _, row := range posted {
		cells := strings.Fields(row)
		if cells[statusColumn] == "pending" {
			c.unmatched[queueOf(cells)] = append(c.unmatched[queueOf(cells)], cells)
		}
	}
	return c
}

// valueIn is the support table's word for a column, or "".
func valueIn(column int) string {
	switch column {
	case peerColumn, worldPeerColumn:
		return "peer"
	case tagColumn:
		return "tag"
	case bytesColumn:
		return "bytes"
	case countColumn:
		return "count"
	case datatypeColumn:
		return "datatype"
	case bufferColumn:
		return "buffer"
	default:
		return ""
	}
}

func isUnknown(cell string) bool { return cell == "?" || cell == "-" }

func couldShow(shown, posted []string) bool {
	for column := range posted {
		// The program does not say how a message was sent.
		isNotPosted := valueIn(column) == "" && posted[column] == "-"
		if shown[column] != posted[column] && !isUnknown(shown[column]) && !isNotPosted {
			return false
		}
	}
	return true
}

func (c queueComparison) add(shown []string) error {
	if len(shown) <= statusColumn {
		c.states[shown[len(shown)-1]] = true
		return nil
	}
	if shown[statusColumn] != "pending" {
		return nil
	}
	candidates := c.unmatched[queueOf(shown)]
	i := slices.IndexFunc(candidates, func(posted []string) bool { return couldShow(shown, posted) })
	if i < 0 {
		return fmt.Errorf("the program has not posted %v", shown)
	}
	if len(c.states) == 0 && overtakes(shown, candidates[:i]) {
		return fmt.Errorf("%v is out of order", shown)
	}
	for column, posted := range candidates[i] {
		if isUnknown(shown[column]) && posted != "-" {
			c.unknown[[2]string{shown[queueColumn], valueIn(column)}] = true
		}
	}
	c.unmatched[queueOf(shown)] = slices.Delete(candidates, i, i+1)
	return nil
}

// overtakes reports whether a receive is shown before an earlier one that could match the same message.
func overtakes(shown []string, earlier [][]string) bool {
	peer := shown[peerColumn]
	return shown[queueColumn] == "receives" && slices.ContainsFunc(earlier, func(posted []string) bool {
		return posted[peerColumn] == peer || posted[peerColumn] == "any" || peer == "any"
	})
}

// summary gives the three cells of the support table.
func (c queueComparison) summary(t *testing.T) []string {
	state := cmp.Or(strings.Join(slices.Sorted(maps.Keys(c.states)), ", "), "complete")
	if state == "complete" {
		for name, missing := range c.unmatched {
			same(t, "what is missing from "+name, nil, missing)
		}
	}
	same(t, "what unexpected messages lack", "-", c.unknownIn("unexpected"))
	return []string{state, c.unknownIn("receives"), c.unknownIn("sends")}
}

func (c queueComparison) unknownIn(queue string) string {
	var values []string
	for _, value := range []string{"peer", "tag", "bytes", "count", "datatype", "buffer"} {
		if c.unknown[[2]string{queue, value}] {
			values = append(values, value)
		}
	}
	return cmp.Or(strings.Join(values, ", "), "-")
}
