package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
)

// withContent maps a file, which may be larger than memory, for the length of
// use. What use changes stays in memory.
func withContent(path string, protection int, use func([]byte) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return use(nil)
	}
	content, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), protection, syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	// A mapped file reports a bad sector as a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("read %s: %w", path, syscall.EIO)
		default:
			panic(cause)
		}
		err = errors.Join(err, syscall.Munmap(content))
	}()
	return use(content)
}

// writeDurably replaces a file so that a power cut leaves the old or the new.
func writeDurably(path string, content []byte) error {
	unfinished := path + ".tmp"
	file, err := os.OpenFile(unfinished, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(unfinished))
	}
	if err := os.Rename(unfinished, path); err != nil {
		return err
	}
	return syncFile(filepath.Dir(path))
}

func copyDurably(from, to string) error {
	return withContent(from, syscall.PROT_READ, func(content []byte) error { return writeDurably(to, content) })
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
