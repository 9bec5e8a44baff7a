package alerts

import "github.com/duepost/duepost/internal/apps"

// Preview returns settings as Put would store them for a new alert, or its refusal.
func Preview(caller *apps.Caller, settings Settings) (Settings, error) {
	return check(caller, settings, Settings{})
}
