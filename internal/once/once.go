// Package once runs a piece of work once over all nodes, and gives its result to
// whoever asks for the same work again.
package once

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

const (
	// lifetime is how long work is remembered, unless it ends and DoAndKeep says otherwise.
	lifetime = 10 * time.Minute
	// A repeat waits this long for the first run, and looks this often.
	maxWait      = 30 * time.Second
	pollInterval = 50 * time.Millisecond
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var script = redisx.Script{Name: "once"}

// ErrUnfinished means that the first run is slow, or that its node has died.
var ErrUnfinished = errors.New("the first run has not finished")

// Ticket names a piece of work, and must be too random to guess. The store has
// only its hash, and the result is encrypted with it, so a result may be secret.
type Ticket string

// Do runs work, unless that has been done for the ticket, and returns the first
// run's result. A run goes on to its end even if ctx is cancelled. One that
// changed nothing can return keep as false, and is then forgotten.
func Do(ctx context.Context, space *redisx.Keyspace, t Ticket, work func(context.Context) (result []byte, keep bool)) ([]byte, error) {
	return DoAndKeep(ctx, space, t, lifetime, work)
}

// DoAndKeep is Do with a result that is kept for as long as the caller says.
func DoAndKeep(ctx context.Context, space *redisx.Keyspace, t Ticket, keepFor time.Duration, work func(context.Context) (result []byte, keep bool)) ([]byte, error) {
	lasting, runner := context.WithoutCancel(ctx), rand.Text()
	input := map[string]any{"name": t.name(), "runner": runner, "lifetime": lifetime.Milliseconds()}
	for giveUp := time.After(maxWait); ; {
		var first struct {
			Runner string `msgpack:"runner"`
			Result string `msgpack:"result"`
		}
		if err := space.RunScript(lasting, script, input, &first); err != nil {
			return nil, err
		}
		if first.Result != "" {
			return t.open(first.Result)
		}
		if first.Runner == runner {
			break
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-giveUp:
			return nil, ErrUnfinished
		case <-time.After(pollInterval):
		}
	}

	result, keep := work(lasting)
	if input["result"] = ""; keep {
		input["result"], input["lifetime"] = t.seal(result), keepFor.Milliseconds()
	}
	_ = space.RunScript(lasting, script, input) // the work is done all the same, and a repeat finds it unfinished
	return result, nil
}

// Result returns what Do has kept for the ticket, or redisx.ErrNotFound.
func Result(ctx context.Context, space *redisx.Keyspace, t Ticket) ([]byte, error) {
	sealed, err := space.Do(ctx, "HGET", space.Key("once:"+t.name()), "result").Text()
	if err != nil {
		return nil, err
	}
	return t.open(sealed)
}

func (t Ticket) name() string {
	hash := sha256.Sum256([]byte("name " + t))
	return hex.EncodeToString(hash[:])
}

func (t Ticket) cipher() cipher.AEAD {
	key := sha256.Sum256([]byte("key " + t))
	block, _ := aes.NewCipher(key[:])              // fails only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}

func (t Ticket) seal(result []byte) string {
	return string(t.cipher().Seal(nil, nil, result, nil))
}

func (t Ticket) open(sealed string) ([]byte, error) {
	return t.cipher().Open(nil, nil, []byte(sealed), nil)
}
