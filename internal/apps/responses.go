package apps

import "github.com/duepost/duepost/internal/message"

// These are how many responses, and callbacks' results, of the longest length allowed would
// use up the bytes left for them. So they get shorter as those run out, and they never do.
const (
	longestResponses = 256
	longestResults   = 8
)

// LimitResponses says how many more bytes of responses the app may keep.
func (a *App) LimitResponses(left int64) {
	a.responseBytes.Store(left)
}

// FitResponse returns as much of a response as the app may keep.
func (a *App) FitResponse(response *message.Response) message.Response {
	return response.CutTo(a.ResponseLimit())
}

// HasRoomForResult reports whether a callback may carry a 2xx whole. That is the user's data, so it may take far more than a failure.
func (a *App) HasRoomForResult(response *message.Response) bool {
	return response.Size()/(longestResponses/longestResults) <= a.ResponseLimit()
}

// ResponseLimit is the Size of the longest response that the app may keep.
func (a *App) ResponseLimit() int {
	return int(max(a.responseBytes.Load()-a.unrecordedBytes.Load(), 0) / longestResponses)
}

// CountResponses counts bytes that are on their way to the store until recorded is
// called. Thousands of attempts can end before a sweep sees any of them.
func (a *App) CountResponses(bytes int) (recorded func()) {
	a.unrecordedBytes.Add(int64(bytes))
	return func() {
		a.responseBytes.Add(-int64(bytes))
		a.unrecordedBytes.Add(-int64(bytes))
		a.NoteWrite(bytes)
	}
}
