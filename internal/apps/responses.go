package apps

import "github.com/duepost/duepost/internal/message"

// longestResponses is how many responses of the longest length allowed would use
// up the room for them. So they get shorter as it runs out, and it never does.
const longestResponses = 256

// LimitResponses says how many more bytes of failed attempts' responses the app may keep.
func (a *App) LimitResponses(room int64) {
	a.responseBytes.Store(room)
}

// FitResponse returns as much of a response as there is room to keep.
func (a *App) FitResponse(response *message.Response) message.Response {
	room := a.responseBytes.Load() - a.unrecordedBytes.Load()
	return response.CutTo(int(max(room, 0) / longestResponses))
}

// CountResponses counts bytes that are on their way to the store until recorded is
// called. Thousands of attempts can end before a survey sees any of them.
func (a *App) CountResponses(bytes int) (recorded func()) {
	a.unrecordedBytes.Add(int64(bytes))
	return func() {
		a.responseBytes.Add(-int64(bytes))
		a.unrecordedBytes.Add(-int64(bytes))
		a.NoteWrite(bytes)
	}
}
