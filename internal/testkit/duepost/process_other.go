//go:build !linux

package duepost

import "syscall"

// dieWithParent asks for nothing: only Linux has a parent-death signal.
func dieWithParent() *syscall.SysProcAttr { return nil }
