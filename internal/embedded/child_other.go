//go:build !linux

package embedded

import "syscall"

// stopWithParent has no kernel support here. The server outlives a killed
// duepost, and the next one shuts it down: see dataDir.evictOrphan.
func stopWithParent(*syscall.SysProcAttr) {}
