package node

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/scheduler"
)

// databaseDisk is nil for a database that is not a file, whose disk we cannot see.
func databaseDisk(db *database.DB, settings config.Settings) *scheduler.DatabaseDisk {
	path, isFile := strings.CutPrefix(settings.Database(), "sqlite:")
	if db == nil || !isFile {
		return nil
	}
	dir := filepath.Dir(path)
	return &scheduler.DatabaseDisk{
		HasStore: settings.RedisURL == "" && !areOnDifferentDisks(dir, settings.DataDir),
		Free: func() (int64, error) {
			var disk syscall.Statfs_t
			err := syscall.Statfs(dir, &disk)
			return int64(disk.Bavail * uint64(disk.Bsize)), err
		},
	}
}

func areOnDifferentDisks(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Sys().(*syscall.Stat_t).Dev != second.Sys().(*syscall.Stat_t).Dev
}
