package discover

import "testing"

func TestAContainerRuntimeStandsForItsProgram(t *testing.T) {
	var s fakeSystem
	s.start(10, 1, "starter")
	s.start(11, 10, "squashfuse_ll")
	s.start(12, 10, "starter")
	s.start(13, 12, "bash")
	s.start(14, 13, "threads")
	s.start(15, 14, "child")
	s.start(16, 12, "daemon")
	for named, want := range map[int]int{10: 14, 12: 14, 13: 13, 14: 14} {
		job, _ := s.finder(t).JobOf(named)
		same(t, "the process", [][]int{{want}}, pidsOf(job))
	}
}
