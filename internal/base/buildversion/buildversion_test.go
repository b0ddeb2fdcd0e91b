package buildversion

import "testing"

func TestTheVersionHasTheCommitOfAnUnreleasedBuild(t *testing.T) {
	for module, want := range map[string]string{
		"(devel)":                             release,
		"v0.1.0":                              release,
		"v0.0.0-20260101000000-1d816cc+dirty": release + "+1d816cc.dirty",
	} {
		if got := releaseWithCommit(module); got != want {
			t.Errorf("%s gives %s, not %s", module, got, want)
		}
	}
}
