package remotefs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAPathIsFollowedUpToItsMount(t *testing.T) {
	root := t.TempDir()
	if err := os.Symlink("net/home", filepath.Join(root, "home")); err != nil {
		t.Fatal(err)
	}
	mounts := []Mount{{Point: "/net", root: root}, {Point: "/net/home", root: root}}
	for file, want := range map[string]struct{ point, redirected string }{
		"/net/home/solver": {point: "/net/home"},
		"/net/homely":      {point: "/net"},
		"/network":         {},
		"/home/solver":     {redirected: "/net/home/solver"},
	} {
		mount, redirected := follow(mounts, file)
		point := ""
		if mount != nil {
			point = mount.Point
		}
		if point != want.point || redirected != want.redirected {
			t.Errorf("%s leads to the mount %q and the path %q", file, point, redirected)
		}
	}
}
