package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// RestartWithApps starts duepost again with apps in all, of which the store knows only
// the rig's own. It returns how long that took to become healthy.
func (r *Rig) RestartWithApps(ctx context.Context, apps int) (time.Duration, error) {
	// So many tokens are more than one environment variable can hold.
	settings := []byte("HTTP_TOKENS=bench:" + token)
	for app := 1; app < apps; app++ {
		settings = fmt.Appendf(settings, ",app-%d:%s", app, tokenOf(app))
	}
	if err := os.WriteFile(filepath.Join(r.dir, ".env"), settings, 0o600); err != nil {
		return 0, err
	}
	r.contender.stop()
	start := time.Now()
	err := r.launch(ctx, "")
	return time.Since(start), err
}

// NewCallerOf is [Rig.NewCaller] for one of the apps of [Rig.RestartWithApps], counted from zero.
func (r *Rig) NewCallerOf(app int) (*Caller, error) {
	caller, err := r.NewCaller()
	if err == nil && app > 0 {
		caller.token = tokenOf(app)
	}
	return caller, err
}

func tokenOf(app int) string {
	return token + strconv.Itoa(app)
}
