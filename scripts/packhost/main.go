//go:build unix

// Command packhost builds the host binaries and compresses them for the build tag embedhost.
// Run it from the module's root:
//
//	go run ./scripts/packhost [os/arch...]
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/far/quicktmux"
	"tethermux/internal/near/hostbin"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "packhost:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	platforms := slices.DeleteFunc(hostbin.Platforms(), func(p hostbin.Platform) bool {
		return len(args) > 0 && !slices.Contains(args, string(p))
	})
	if len(platforms) < len(args) {
		return fmt.Errorf("%v: name each platform once, from %v", args, hostbin.Platforms())
	}
	if _, err := os.Stat("internal/near/hostbin"); err != nil {
		return fmt.Errorf("run this from the module's root: %w", err)
	}
	dir := filepath.Join("internal/near/hostbin", hostbin.ArchiveDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	for _, platform := range platforms {
		if err := pack(dir, platform); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	return nil
}

func pack(dir string, platform hostbin.Platform) error {
	goos, goarch, _ := strings.Cut(string(platform), "/")
	build := func(out, program, tags string) error {
		// Without a commit stamp, a commit that leaves the host binary alone costs no host a new upload.
		cmd := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-buildvcs=false", "-tags="+tags, "-ldflags=-s -w", "-o", out, program)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		return cmd.Run()
	}
	tags := ""
	if goos == "linux" {
		if err := build(filepath.Join("internal/far/quicktmux", quicktmux.Name), "./cmd/"+quicktmux.Name, ""); err != nil {
			return err
		}
		tags = "embedtmux"
	}
	// The output is kept, so that the toolchain can skip linking next time.
	out := filepath.Join(dir, goos+"-"+goarch)
	if err := build(out, "./cmd/tethermux-host", tags); err != nil {
		return err
	}
	binary, err := os.ReadFile(out)
	if err != nil {
		return err
	}
	return hostbin.WriteArchive(dir, platform, binary)
}
