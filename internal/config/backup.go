package config

import (
	"errors"
	"io"
	"strings"

	"filippo.io/age"

	"github.com/duepost/duepost/internal/cron"
)

const maxBackupKeep = 10_000

// BackupSchedule returns when backups are made.
func (s Settings) BackupSchedule() (*cron.Schedule, error) { return cron.ParseNew(s.BackupCron) }

// BackupRecipients returns the keys that backups are encrypted for, if any.
func (s Settings) BackupRecipients() ([]age.Recipient, error) {
	if s.BackupRecipient == "" {
		return nil, nil
	} else if strings.Contains(strings.ToUpper(s.BackupRecipient), "AGE-SECRET-KEY-") {
		return nil, errors.New("is a private key, which must not be on the server: give the public one, which begins with age1")
	}
	keys := strings.Fields(strings.ToLower(strings.ReplaceAll(s.BackupRecipient, ",", " ")))
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(keys, "\n")))
	if err != nil {
		return nil, errors.New("must be public keys from age-keygen, which begin with age1, comma-separated")
	}
	_, err = age.Encrypt(io.Discard, recipients...) // some kinds of key cannot be mixed
	return recipients, err
}

func errorOf[T any](_ T, err error) error { return err }
