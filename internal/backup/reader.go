package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/apps"
)

// reader makes one pass over a file.
type reader struct {
	content *bufio.Reader
	decoder *msgpack.Decoder
	header  header
	current entry
	// onAudit, if set, gets the entries of the audit log as they go by.
	onAudit func(*apps.AuditItem) error
}

// newReader starts from the top of file, and reads past the magic. It copies the
// file's bytes to progress.
func newReader(file io.ReadSeeker, progress io.Writer) (*reader, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return readStream(io.TeeReader(file, progress))
}

// Check decodes all of a stream, and fails unless it is a whole export.
func Check(stream io.Reader) error {
	r, err := readStream(stream)
	if err != nil {
		return err
	}
	return r.eachApp(func(string, iter.Seq2[*Item, error]) error { return nil })
}

func readStream(stream io.Reader) (*reader, error) {
	unzipped, err := gzip.NewReader(stream)
	if errors.Is(err, gzip.ErrHeader) {
		return nil, ErrForeign
	} else if err != nil {
		return nil, diagnose(err)
	}

	content := bufio.NewReader(unzipped)
	start, err := content.Peek(len(magic))
	if !strings.HasPrefix(magic, string(start)) || errors.Is(err, io.EOF) {
		return nil, ErrForeign
	} else if err != nil {
		return nil, diagnose(err)
	}
	_, err = content.Discard(len(magic))
	return &reader{content: content, decoder: msgpack.NewDecoder(content)}, err
}

// checkSum reads to the end, where gzip compares its checksum.
func (r *reader) checkSum() error {
	_, err := io.Copy(io.Discard, r.content)
	return diagnose(err)
}

// eachApp reads the rest of the file. It skips the items that visit leaves unread.
func (r *reader) eachApp(visit func(name string, items iter.Seq2[*Item, error]) error) error {
	if err := r.decoder.Decode(&r.header); err != nil {
		return diagnose(err)
	}
	if r.header.Version > version {
		return fmt.Errorf("%w (its format is %d, and this duepost reads up to %d)", ErrNewer, r.header.Version, version)
	}

	for {
		if err := r.advanceUnlessAtBoundary(); err != nil {
			return err
		}
		if r.current.End {
			return r.expectEOF()
		}
		if name := r.current.App; name != "" {
			r.current = entry{}
			if err := visit(name, r.items); err != nil {
				return err
			}
		}
	}
}

// items yields the items up to the next app or the end marker.
func (r *reader) items(yield func(*Item, error) bool) {
	for {
		if err := r.advanceUnlessAtBoundary(); err != nil {
			yield(nil, err)
			return
		}
		if r.atBoundary() || !yield(r.current.Item, nil) {
			return
		}
	}
}

func (r *reader) atBoundary() bool {
	return r.current.App != "" || r.current.End
}

func (r *reader) advanceUnlessAtBoundary() error {
	if r.atBoundary() {
		return nil
	}
	for {
		r.current = entry{}
		if err := r.decoder.Decode(&r.current); err != nil {
			return diagnose(err)
		} else if r.current.Audit == nil {
			break
		} else if r.onAudit != nil {
			if err := r.onAudit(r.current.Audit); err != nil {
				return err
			}
		}
	}
	if item := r.current.Item; !r.atBoundary() && (item == nil || item.Kind() == "") {
		return fmt.Errorf("%w (it holds a kind of item that this duepost does not know)", ErrNewer)
	}
	return nil
}

func (r *reader) expectEOF() error {
	_, err := r.content.ReadByte()
	if err == nil {
		return fmt.Errorf("%w: more follows its end", ErrDamaged)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return diagnose(err)
}

// diagnose says what a failure to decode means for the file.
func diagnose(err error) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); err == nil || unreadable {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrTruncated
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
