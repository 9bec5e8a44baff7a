package node

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/watch"
)

// newWatcher returns the work of reporting the server's own trouble, which is none without ALERT_URL.
func (n *Node) newWatcher(settings config.Settings) func(context.Context) {
	target, isSet := settings.AlertTarget()
	if !isSet {
		return func(context.Context) {}
	}
	host, _ := os.Hostname() // the address alone still says something
	return watch.New(watch.Options{
		Store: n.Store, Target: target, Mailer: settings.Mailer(), Proxy: settings.Proxy(),
		Node: fmt.Sprintf("%s (%s)", host, n.listener.Addr()), Link: n.BaseURL + "/console/admin/apps",
		HistoryRetention: time.Duration(settings.HistoryRetention), DatabaseIsFull: n.scheduler.DatabaseIsFull, Log: n.log,
	}).Run
}
