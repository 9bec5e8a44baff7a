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

// TakeRoomForResult reports whether a callback may carry a 2xx whole. That is the user's data, so it
// may be far longer than a failure. The room is taken at once, as many attempts can end together.
func (a *App) TakeRoomForResult(response *message.Response) bool {
	for size := int64(response.Size()); ; {
		left := a.responseBytes.Load()
		if size > (left-a.unrecordedBytes.Load())/longestResults {
			return false
		} else if a.responseBytes.CompareAndSwap(left, left-size) {
			return true
		}
	}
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
