package cluster

import (
	"slices"
	"strings"
	"testing"
)

func TestSlurmIDsAreSplitIntoJobAndStep(t *testing.T) {
	for text, want := range map[string][]string{
		"4711":         {"4711", ""},
		" 4711.0\n":    {"4711", "0"},
		"4711_3.batch": {"4711_3", "batch"},
		"4711+1":       {"4711+1", ""},
		"4711+1.2":     {"4711+1", "2"},
		"4711.2+1":     {"4711", "2"},
		"":             nil,
		"4711,4712":    nil,
		"--all":        nil,
	} {
		var got []string
		if job, step, err := ParseSlurmID(text); err == nil {
			got = []string{job, step}
		}
		same(t, text, want, got)
	}
}

func TestSqueuesLinesAreReadWhateverAJobIsNamed(t *testing.T) {
	got := parseSqueue("CLUSTER: west\n127|120_7|ann|RUNNING|4242|n[1-2]|a|b c\n")
	want := []Allocation{{
		ID:        "127",
		DisplayID: "120_7",
		User:      "ann",
		State:     "RUNNING",
		Session:   4242,
		NodeList:  "n[1-2]",
		Name:      "a|b c",
	}}
	same(t, "allocations", want, got)
}

func TestTheNumberOfAnArrayMeansTheTaskThatHasIt(t *testing.T) {
	chosen, err := chooseAllocation("120", []Allocation{
		{ID: "121", DisplayID: "120_0", State: "RUNNING", NodeList: "n1"},
		{ID: "120", DisplayID: "120_1", State: "RUNNING", NodeList: "n[2-3]"},
	})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "nodes", []string{"n2", "n3"}, chosen.Nodes)
}

func TestAnIDMustNameOneRunningJob(t *testing.T) {
	for want, found := range map[string][]Allocation{
		"there is no Slurm job 120":    nil,
		"the Slurm job 120 is pending": {{ID: "120", State: "PENDING"}},
		"120 is 2 Slurm jobs. Name one, such as 120_0": {
			{ID: "121", DisplayID: "120_0", State: "RUNNING"},
			{ID: "122", DisplayID: "120_1", State: "RUNNING"},
		},
	} {
		if _, err := chooseAllocation("120", found); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestSlurmsCommandsGetOnlyTheVariablesThatFindTheController(t *testing.T) {
	for name, kept := range map[string]bool{
		"SLURM_CONF":    true,
		"SLURM_NTASKS":  false,
		"SQUEUE_FORMAT": false,
		"PMIX_RANK":     false,
		"MY_SLURM_ID":   true,
	} {
		t.Setenv(name, "1")
		same(t, name, kept, slices.Contains(slurmEnvironment(), name+"=1"))
	}
}

func TestComponentsAreJoinedWithEachNodeOnce(t *testing.T) {
	whole, err := joinComponents("122", []Allocation{
		{ID: "122", DisplayID: "120+2", State: "RUNNING", NodeList: "n[2-3]"},
		{ID: "121", DisplayID: "120+1", State: "CANCELLED", NodeList: "n9"},
		{ID: "120", DisplayID: "120+0", State: "RUNNING", NodeList: "n[1-2]"},
	})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "id", "120", whole.ID)
	same(t, "batches", [][]string{{"n1", "n2"}, {"n3"}}, whole.batches(whole.Nodes))
	same(t, "named nodes", []string{"n2", "n3"}, whole.namedNodes)
	arguments := whole.command(t.Context(), []string{"n3"}, "").Args
	same(t, "whether srun gets the offset", true, slices.Contains(arguments, "--het-group=2"))
}

func TestAgentsStayOnlyWhereTheirStepHoldsNoProcessors(t *testing.T) {
	for version, want := range map[string]bool{
		"slurm-wlm 21.08.5\n": true,
		"slurm 20.11.9":       true,
		"slurm-wlm 22.05.8\n": false,
		"slurm 25.05.0-0rc1":  false,
	} {
		same(t, version, want, chargesOverlappingSteps(version))
	}
}
