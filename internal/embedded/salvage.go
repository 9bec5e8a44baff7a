package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// Salvage makes the data directory to from what can be read of the store in
// from, which it only reads. It returns a line for each thing kept or skipped,
// once a server has loaded the copy.
func Salvage(ctx context.Context, from, to string) (report []string, err error) {
	if exists, err := Exists(from); err != nil {
		return nil, fmt.Errorf("DATA_DIR: %w", err)
	} else if !exists {
		return nil, fmt.Errorf("DATA_DIR %s holds no store", from)
	}
	if loan := attach(from); loan != nil {
		return nil, errors.Join(fmt.Errorf("the store in DATA_DIR %s is running: stop duepost first, or use duepost export", from), loan.Return())
	}
	if entries, err := os.ReadDir(to); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty: name a new directory", to)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	s := salvage{from: from, to: to}
	if err := s.run(ctx); err != nil {
		// Half a copy must not be taken for a whole one.
		made, _ := os.ReadDir(to)
		for _, entry := range made {
			err = errors.Join(err, os.RemoveAll(filepath.Join(to, entry.Name())))
		}
		return nil, err
	}
	return s.report, nil
}

type salvage struct {
	from, to string
	report   []string
}

func (s *salvage) note(path, format string, args ...any) {
	s.report = append(s.report, filepath.Base(path)+": "+fmt.Sprintf(format, args...))
}

// run has a server make an empty store, and then fills that store's two files.
func (s *salvage) run(ctx context.Context) error {
	source, err := s.chooseFiles()
	if err != nil {
		return err
	}
	if source.base.path == "" && len(source.incremental) == 0 {
		return fmt.Errorf("DATA_DIR %s has no data files left: restore a backup into a new DATA_DIR with duepost import", s.from)
	}
	if err := s.copyOtherFiles(); err != nil {
		return err
	}
	known, err := s.createEmptyStore(ctx)
	if err != nil {
		return err
	}
	target, err := readManifest(filepath.Join(s.to, storeDirName, aofDirName))
	if err != nil {
		return err
	}
	if source.base.path != "" {
		if err := s.copyBase(ctx, source.base.path, target.base.path); err != nil {
			return err
		}
	}
	for _, file := range source.incremental {
		if err := s.appendWrites(file.path, target.newest().path, known); err != nil {
			return err
		}
	}
	return s.load(ctx)
}

// chooseFiles returns the files that have something to read, and notes those that should have.
func (s *salvage) chooseFiles() (chosen manifest, err error) {
	dir := filepath.Join(s.from, storeDirName, aofDirName)
	found, err := findDataFiles(dir)
	if err != nil {
		return chosen, err
	}
	inUse, err := fileInUse(s.from)
	if err != nil {
		return chosen, err
	}
	var fault *damage
	switch m, err := readManifest(dir); {
	case errors.As(err, &fault):
		s.note(fault.path, "%s; used the data files that are there", fault.problem)
	case err != nil:
		return chosen, err
	default:
		listed := append([]dataFile{m.base}, m.incremental...)
		for _, file := range listed {
			if errors.As(file.checkPresent(inUse), &fault) {
				s.note(fault.path, "%s; what it held is lost", fault.problem)
			}
		}
		found = slices.DeleteFunc(found, func(file dataFile) bool { return !slices.Contains(listed, file) })
	}

	for _, file := range found {
		switch {
		case !file.base:
			chosen.incremental = append(chosen.incremental, file)
		case chosen.base.path == "":
			// A later base is from a rewrite cut short, and repeats the incremental files.
			chosen.base = file
		}
	}
	return chosen, nil
}

// copyOtherFiles copies what is beside the store, such as the secrets of duepost dev.
func (s *salvage) copyOtherFiles() error {
	entries, err := os.ReadDir(s.from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && name != inUseName {
			if err := copyDurably(filepath.Join(s.from, name), filepath.Join(s.to, name)); err != nil {
				return err
			}
			s.note(name, "copied")
		}
	}
	return nil
}

// createEmptyStore returns a test for the commands that its server can load.
func (s *salvage) createEmptyStore(ctx context.Context) (known func(command) bool, err error) {
	options := s.options()
	if options.writer, err = (&dataDir{path: filepath.Join(s.from, storeDirName)}).lastWriter(); err != nil {
		return nil, err
	}
	server, err := Start(ctx, options)
	if err != nil {
		return nil, err
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: server.dir.socket, ReadTimeout: ownerPatience})
	commands, err := client.Command(ctx).Result()
	return func(c command) bool {
		info := commands[strings.ToLower(string(c.head[0]))]
		// A negative arity is a minimum.
		return info != nil && (c.words == int(info.Arity) || info.Arity < 0 && c.words >= -int(info.Arity))
	}, errors.Join(err, client.Close(), server.Stop())
}

// copyBase replaces the empty base file with the source's, if the server can load that.
func (s *salvage) copyBase(ctx context.Context, source, target string) error {
	empty, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	return withContent(source, syscall.PROT_READ|syscall.PROT_WRITE, func(content []byte) error {
		outcome, intact := "kept whole", true
		if mismatch := base(content).mismatch(); mismatch != 0 {
			if at, bits, found := base(content).findChangedByte(mismatch); found {
				content[at] ^= bits
				outcome = fmt.Sprintf("kept whole; repaired byte %d from the checksum", at)
			} else {
				clear(content[max(0, len(content)-checksumBytes):])
				outcome, intact = "kept, though its checksum is wrong: values in it may not be as they were written", false
			}
		}
		if err := writeDurably(target, content); err != nil {
			return err
		}
		switch err := s.load(ctx); {
		case err == nil:
			s.note(source, "%s", outcome)
			return nil
		case intact || !errors.As(err, new(*exitedError)):
			return err
		}
		s.note(source, "skipped all %d bytes, which the server cannot load; what was stored before the last rewrite is lost", len(content))
		return writeDurably(target, empty)
	})
}

func (s *salvage) appendWrites(source, target string, known func(command) bool) error {
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	err = withContent(source, syscall.PROT_READ|syscall.PROT_WRITE, func(content []byte) error {
		result := aof(content).salvage(known)
		size := 0
		for _, kept := range result.kept {
			if _, err := out.Write(content[kept.start:kept.end]); err != nil {
				return err
			}
			size += kept.end - kept.start
		}
		s.note(source, "kept %d writes, %d of %d bytes", result.writes, size, len(content))
		for _, at := range result.repaired {
			s.note(source, "repaired a flipped bit at byte %d", at)
		}
		for _, skipped := range result.skipped {
			s.note(source, "skipped %d damaged bytes from byte %d; the writes in them are lost", skipped.end-skipped.start, skipped.start)
		}
		if result.torn > 0 {
			s.note(source, "skipped an unfinished last write of %d bytes", result.torn)
		}
		if zeros := len(content) - len(aof(content).trimZeros()); zeros > 0 {
			s.note(source, "skipped %d zeros at the end", zeros)
		}
		return nil
	})
	return errors.Join(err, out.Sync(), out.Close())
}

// load proves that a server can load the copy as it stands.
func (s *salvage) load(ctx context.Context) error {
	server, err := Start(ctx, s.options())
	if exited := new(exitedError); errors.As(err, &exited) {
		return exited // without the advice to salvage
	} else if err != nil {
		return err
	}
	return server.Stop()
}

func (s *salvage) options() Options {
	return Options{Dir: s.to, Log: slog.New(slog.DiscardHandler), distrustBase: true}
}
