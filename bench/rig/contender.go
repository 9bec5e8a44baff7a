package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

// Contender is a server that takes POST /v2/publish/<url> and delivers there.
// All of them read duepost's settings from the environment.
type Contender string

// The contenders. Duepost has its default database, SQLite. Relay stores nothing, and so shows the ceiling.
const (
	Duepost Contender = "duepost"
	Asynq   Contender = "asynq"
	BullMQ  Contender = "BullMQ"
	Relay   Contender = "relay"
)

// The same binary as Duepost, with another DATABASE_URL.
const (
	DuepostOnPostgres      Contender = "duepost on PostgreSQL"
	DuepostWithoutDatabase Contender = "duepost with no database"
)

// The contenders that store messages, and all of them.
var (
	Durable  = []Contender{Duepost, Asynq, BullMQ}
	Everyone = []Contender{Duepost, Asynq, BullMQ, Relay}
)

func (c Contender) command() ([]string, error) {
	switch c {
	case Duepost, DuepostOnPostgres, DuepostWithoutDatabase:
		binary, err := filepath.Abs(cmp.Or(os.Getenv("DUEPOST_BIN"), "../bin/duepost"))
		return []string{binary, "serve"}, err
	case BullMQ:
		script, err := filepath.Abs("peer/bullmq.js")
		return []string{"node", script}, err
	default:
		self, err := os.Executable()
		return []string{self, "-serve", string(c)}, err
	}
}

// Describe lists the hardware and the versions, in Markdown.
func Describe(ctx context.Context) (string, error) {
	processors, err := cpu.InfoWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("read processor model: %w", err)
	}
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("read memory size: %w", err)
	}
	duepost, err := Duepost.command()
	if err != nil {
		return "", err
	}

	versions := []string{runtime.Version(), "asynq " + moduleVersion("github.com/hibiken/asynq")}
	for _, command := range [][]string{
		{"node", "-p", "`BullMQ ${require('bullmq/package.json').version} on Node ${process.version}`"},
		{redisProgram(), "--version"},
		{duepost[0], "version"},
	} {
		output, err := exec.CommandContext(ctx, command[0], command[1:]...).Output()
		if err != nil {
			return "", fmt.Errorf("ask %s for a version (`make bench` sets everything up): %w", command[0], err)
		}
		version, _, _ := strings.Cut(strings.TrimSpace(string(output)), " sha=")
		versions = append(versions, version)
	}
	return fmt.Sprintf("- Hardware: %d cores of %s, %.0f GiB, %s/%s, shared by load, contender, Redis and receiver\n- Versions: %s",
		runtime.NumCPU(), processors[0].ModelName, float64(memory.Total)/(1<<30), runtime.GOOS, runtime.GOARCH, strings.Join(versions, ", ")), nil
}

func moduleVersion(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return "unknown"
}
