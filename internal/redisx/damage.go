package redisx

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// isDamage tells an error that comes from what a keyspace holds, or from a script,
// from one that says how the server is.
func isDamage(err error) bool {
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return true
	}
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply {
		return false
	}
	// An error that a script passes on keeps its code, such as OOM or READONLY.
	code, _, _ := strings.Cut(strings.TrimPrefix(reply.Error(), "ERR "), " ")
	return code != strings.ToUpper(code) && strings.Contains(reply.Error(), "user_script")
}

// undone is the error of a script that has taken back its writes.
type undone struct{ error }

// HadNoEffect lets a batch be run again in parts.
func (undone) HadNoEffect() {}

type damageLog struct {
	nextReport atomic.Int64 // in Unix milliseconds
}

// ReportDamage logs err, with the keyspace's name, if it is ErrDamaged. The rate
// is bounded, however often the damage is met.
func (k *Keyspace) ReportDamage(err error) {
	if !errors.Is(err, ErrDamaged) {
		return
	}
	due, now := k.damage.nextReport.Load(), time.Now()
	if now.UnixMilli() >= due && k.damage.nextReport.CompareAndSwap(due, now.Add(reportInterval).UnixMilli()) {
		k.pool.log.Error("cannot use some of an app's data", "app", k.name, "error", err)
	}
}

// Readable decodes one of many values, and reports whether it could. One that is
// damaged is logged, and must not keep the caller from the others.
func (k *Keyspace) Readable(what, name, packed string, targets ...any) bool {
	err := Decode(packed, targets...)
	if err != nil {
		k.ReportDamage(fmt.Errorf("%s %s: %w", what, name, err))
	}
	return err == nil
}
