package peer

import (
	"context"
	"errors"
	"log"
	"time"
)

const relayBuffer = 4096

// startRelay hands messages straight to its workers, and stores nothing.
func startRelay(deliver deliverFunc) (publishFunc, error) {
	messages := make(chan message, relayBuffer)
	for range workers {
		go func() {
			for m := range messages {
				if err := deliver(context.Background(), m); err != nil {
					log.Print(err)
				}
			}
		}()
	}
	return func(_ context.Context, m message, delay time.Duration) error {
		if delay > 0 {
			return errors.New("the relay has no timers")
		}
		messages <- m
		return nil
	}, nil
}
