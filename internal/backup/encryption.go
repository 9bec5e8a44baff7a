package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
)

const ageMagic = "age-encryption.org/"

// The ways in which an encrypted file stays closed.
var (
	ErrEncrypted = errors.New("the file is encrypted: pass --identity with the file that holds its private key")
	ErrWrongKey  = errors.New("the file was encrypted for another key than the one in --identity")
)

// ReadIdentities reads the private keys in a file that age-keygen wrote.
func ReadIdentities(path string) ([]age.Identity, error) {
	if strings.Contains(strings.ToUpper(path), "AGE-SECRET-KEY-") {
		return nil, errors.New("takes the name of a file that holds the key, not the key itself")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var tidied strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		tidied.WriteString(strings.TrimSpace(line) + "\n")
	}
	identities, err := age.ParseIdentities(strings.NewReader(tidied.String()))
	if err != nil { // which may quote a key
		return nil, fmt.Errorf("%s must hold a private key, which is a line that begins with AGE-SECRET-KEY-", path)
	}
	return identities, nil
}

// Unpack returns the export in content, decrypted if need be, as a file that can be
// read more than once. It takes content over.
func Unpack(content io.ReadCloser, identities []age.Identity) (*os.File, error) {
	buffered := bufio.NewReader(content)
	start, _ := buffered.Peek(len(ageMagic)) // whatever failed will fail the next read too
	isEncrypted := string(start) == ageMagic
	if file, ok := content.(*os.File); ok && !isEncrypted {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, nil
		}
	}
	defer content.Close()
	if !isEncrypted {
		return Spool(buffered)
	} else if len(identities) == 0 {
		return nil, ErrEncrypted
	}

	plain, err := age.Decrypt(buffered, identities...)
	if _, isWrong := errors.AsType[*age.NoIdentityMatchError](err); isWrong {
		return nil, ErrWrongKey
	} else if err != nil {
		return nil, diagnose(err)
	}
	return Spool(diagnosed{plain})
}

// diagnosed says what a failure to decrypt means for the file.
type diagnosed struct{ io.Reader }

func (d diagnosed) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a file that is cut short.
		err = diagnose(err)
	}
	return n, err
}
