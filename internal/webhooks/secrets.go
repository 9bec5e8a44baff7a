package webhooks

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/webhook"
)

const (
	// DefaultGracePeriod is how long an old secret signs, unless the caller says.
	DefaultGracePeriod = 24 * time.Hour
	// MaxGracePeriod is the longest that a caller may say.
	MaxGracePeriod = 7 * 24 * time.Hour
	// MaxOldSecrets is how many may still sign for one endpoint.
	MaxOldSecrets = 10

	minSecretBytes = 24
	maxSecretBytes = 75
)

// secretFrom reads an imported secret, or makes one if text is empty.
func secretFrom(field, text string) (webhook.Secret, error) {
	if text == "" {
		secret := make([]byte, minSecretBytes)
		_, _ = rand.Read(secret) // never fails
		return secret, nil
	} else if text = strings.TrimSpace(text); strings.HasPrefix(text, "whsk_") {
		return nil, invalidf(field, "Ed25519 secrets are not supported: give one that starts with whsec_")
	}
	secret, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(text, "whsec_"), "="))
	if err != nil || len(secret) < minSecretBytes || len(secret) > maxSecretBytes {
		return nil, invalidf(field, "must be whsec_ and then %d to %d bytes in base64", minSecretBytes, maxSecretBytes)
	}
	return secret, nil
}

// RevealSecret returns the secret that an endpoint's receiver verifies with.
func RevealSecret(ctx context.Context, caller Caller, customer, endpoint string) (string, error) {
	_, e, err := caller.endpoint(ctx, customer, endpoint, toViewSecret)
	if err != nil {
		return "", err
	} else if err := caller.AuditSecret(ctx, "endpoint.reveal-secret", e.auditTarget()); err != nil {
		return "", err
	}
	return e.Secret.Text(), nil
}

// RotateSecret gives an endpoint key as its secret, or a random one if that is empty,
// and returns it. The secret that it replaces also signs for grace.
func RotateSecret(ctx context.Context, caller Caller, customer, endpoint, key string, grace time.Duration) (string, error) {
	if err := caller.require(toManageSecret); err != nil {
		return "", err
	} else if grace < 0 || grace > MaxGracePeriod {
		return "", invalidf("gracePeriodSeconds", "must be from 0 to %.0f", MaxGracePeriod.Seconds())
	}
	secret, err := secretFrom("key", key)
	if err != nil {
		return "", err
	}
	isAudited := false
	_, err = caller.reviseEndpoint(ctx, customer, endpoint, toManageSecret, "", func(r *revision, e *Endpoint) error {
		r.isUrgent = true // the secret may have leaked
		if err := e.rotate(secret, r.now, grace); err != nil || isAudited {
			return err
		}
		// First, as a rotation whose secret was then withheld would be asked for again.
		isAudited = true
		return caller.AuditSecret(ctx, "endpoint.rotate-secret", e.auditTarget())
	})
	if err != nil {
		return "", err
	}
	return secret.Text(), nil
}

func (e *Endpoint) rotate(secret webhook.Secret, now time.Time, grace time.Duration) error {
	old := slices.Insert(e.OldSecrets, 0, OldSecret{e.Secret, now.Add(grace)})
	old = slices.DeleteFunc(old, func(o OldSecret) bool { return !o.Until.After(now) || bytes.Equal(o.Secret, secret) })
	if len(old) > MaxOldSecrets {
		return apps.Errorf(apps.Invalid, "%d old secrets still sign for this endpoint: wait for one to expire, or rotate with a grace period of 0", MaxOldSecrets)
	}
	e.Secret, e.OldSecrets = secret, old
	return nil
}
