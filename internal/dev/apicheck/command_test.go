package apicheck

import (
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestTheCommandLinksNeitherDelvesProcessesNorC(t *testing.T) {
	const mode = packages.NeedImports | packages.NeedDeps | packages.NeedFiles | packages.NeedModule
	for pkg := range packages.Postorder(load(t, "cmd/rankscope", mode, "CGO_ENABLED=1")) {
		isDelve := strings.Contains(pkg.PkgPath, "go-delve/") && !strings.Contains(pkg.PkgPath, "/pkg/dwarf")
		isStandard := pkg.Module == nil
		if isDelve || !isStandard && anyContains(t, pkg.GoFiles, "\nimport \"C\"") {
			t.Errorf("it links %s", pkg.PkgPath)
		}
	}
}

// Checking types takes a tenth of the time of `make cross`, which also compiles and links.
func TestTheCommandsTypesHoldOnTheOtherSystems(t *testing.T) {
	testjob.Slow(t)
	for _, system := range []string{"linux", "darwin"} {
		load(t, "cmd/rankscope", packages.LoadAllSyntax, "GOOS="+system, "GOARCH=arm64", "CGO_ENABLED=0")
	}
}
