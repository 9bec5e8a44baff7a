package loop

import "context"

type interruptKey struct{}

// WithInterrupt returns ctx with a second context, whose end is to end a wait. Unlike
// a cancellation it abandons no call that has begun, and so loses no reply.
func WithInterrupt(ctx, interrupt context.Context) context.Context {
	return context.WithValue(ctx, interruptKey{}, interrupt)
}

// Interrupt returns what WithInterrupt was given, or a context that never ends.
func Interrupt(ctx context.Context) context.Context {
	if interrupt, found := ctx.Value(interruptKey{}).(context.Context); found {
		return interrupt
	}
	return context.Background()
}
