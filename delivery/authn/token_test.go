package authn

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATokenIsRenewedBeforeItExpiresAndNeverUsedAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches, isDown := 0, false
		source := &tokenSource{lifetime: t.Context(), fetch: func(context.Context) (*token, error) {
			if fetches++; isDown {
				return nil, errors.New("down")
			}
			return newToken(fmt.Sprint(fetches), time.Now(), time.Hour), nil
		}}
		after := func(wait time.Duration) string {
			time.Sleep(wait)
			got, err := source.get(t.Context(), time.Now().Add(time.Minute), nil)
			synctest.Wait()
			if err != nil {
				return err.Error()
			}
			return got.value
		}

		require.Equal(t, "1", after(0))
		assert.Equal(t, "1", after(58*time.Minute))
		assert.Equal(t, 1, fetches)
		assert.Equal(t, "1", after(90*time.Second), "no attempt waits for the renewal")
		assert.Equal(t, "2", after(0))

		isDown = true
		assert.Equal(t, "2", after(59*time.Minute+30*time.Second), "a token outlasts a failed renewal")
		assert.Equal(t, "down", after(30*time.Second))
		before := fetches
		for start := time.Now(); time.Since(start) < time.Minute; {
			after(0)
		}
		assert.InDelta(t, 16, fetches-before, 1)
	})
}
