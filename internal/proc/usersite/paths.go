package usersite

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Only the text of a path counts. The files may be on another machine, or on a file system that hangs.

// isSystemPrefix recognises a prefix that many packages share, and that is nobody's project.
func isSystemPrefix(folder string) bool {
	return slices.Contains([]string{"", "/usr", "/usr/local", "/opt"}, folder)
}

// isOfPackageManager recognises the folders that only a package manager fills.
func isOfPackageManager(file string) bool {
	roots := []string{
		"/usr/bin/", "/usr/lib", "/usr/local/bin/", "/usr/local/lib",
		"/nix/store/", "/gnu/store/", "/cvmfs/",
	}
	isBelow := func(root string) bool { return strings.HasPrefix(file, root) }
	return slices.ContainsFunc(roots, isBelow) || hasFolder(file, isManagersFolder)
}

func isManagersFolder(name string) bool {
	switch strings.TrimRight(strings.TrimPrefix(name, "."), "23") {
	case "spack", "spack-env", "easybuild", "conda", "miniconda", "anaconda", "miniforge", "mambaforge", "micromamba":
		return true
	default:
		return false
	}
}

// isVendored recognises the sources of a dependency that a build has fetched, or that a project carries.
func isVendored(file string) bool {
	return hasFolder(file, func(name string) bool {
		switch strings.ToLower(name) {
		case "_deps", "subprojects", "third_party", "third-party", "thirdparty", "3rdparty", "extern", "external",
			"externalpackages", "vendor", "tpl", "tpls", "spack-src":
			return true
		default:
			return false
		}
	})
}

func hasFolder(file string, fits func(name string) bool) bool {
	folder, _ := path.Split(file)
	for name := range strings.SplitSeq(folder, "/") {
		if fits(name) {
			return true
		}
	}
	return false
}

// prefixOfHeader gives what stands before a folder "include".
func prefixOfHeader(file string) (prefix string, found bool) {
	prefix, _, found = strings.Cut(path.Clean(file), "/include/")
	return prefix, found
}

// prefixOfLibrary gives what stands before the innermost folder "lib" or "lib64", if the file is not far below it.
func prefixOfLibrary(file string) (prefix string, found bool) {
	// Debian has lib/x86_64-linux-gnu/hdf5/openmpi. Far above, as in /var/lib, the name means something else.
	const mostLevels = 4
	folder := file
	for range mostLevels {
		folder = path.Dir(folder)
		if name := path.Base(folder); name == "lib" || name == "lib64" {
			return strings.TrimSuffix(path.Dir(folder), "/"), true
		}
	}
	return "", false
}

var (
	installedPackage = regexp.MustCompile(`^.*/(site|dist)-packages/([^/]+\.egg/)?[^/]*`)
	standardLibrary  = regexp.MustCompile(`/lib(64)?/python\d[\d.]*t?(\.zip)?/`)
)

// packageOf gives the folder of the installed Python package that holds a file, or nothing.
func packageOf(file string) string {
	if !strings.Contains(file, "-packages/") {
		return ""
	}
	return installedPackage.FindString(file)
}

func isOfStandardLibrary(file string) bool {
	return strings.HasPrefix(file, "<frozen ") || packageOf(file) == "" && standardLibrary.MatchString(file)
}

// IsInstalledScript recognises a file of the standard library or of an installed package.
func IsInstalledScript(file string) bool {
	return packageOf(file) != "" || isOfStandardLibrary(file)
}

// isWithoutFile recognises code that was compiled from a string, as the methods of a dataclass are.
func isWithoutFile(file string) bool {
	return strings.HasPrefix(file, "<")
}

// isEntryPoint recognises the command that pip makes for a package: PREFIX/bin/NAME, which calls into PREFIX/lib.
func isEntryPoint(script, called string) bool {
	folder := path.Dir(script)
	isCommand := path.Base(folder) == "bin" && path.Ext(script) != ".py"
	return isCommand && strings.HasPrefix(packageOf(called), path.Join(path.Dir(folder), "lib"))
}

// IsCallGate recognises libffi, through which ctypes and cffi call a library.
func IsCallGate(module string) bool {
	return strings.HasPrefix(path.Base(module), "libffi")
}

// IsExtension recognises a compiled module of Python.
func IsExtension(module string) bool {
	name := path.Base(module)
	return strings.Contains(name, ".cpython-") || strings.Contains(name, ".abi3.")
}
