// Package node wires one running duepost together: store, API, scheduler and
// delivery. The last three meet only in the store.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/api"
	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/delivery"
	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/backup/periodic"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/tracing"
	"github.com/duepost/duepost/scheduler"
	"github.com/duepost/duepost/workflow"
)

// Node is a duepost that has its store and its port.
type Node struct {
	*Storage
	// BaseURL is the address that clients are to use.
	BaseURL string
	// ConsoleLinks sign a browser in to this node's console.
	ConsoleLinks console.Links

	log            *slog.Logger
	tracer         *tracing.Tracer
	isHeld         bool
	grace          time.Duration
	listener       net.Listener
	server         *http.Server
	client         *outbound.Client
	customerClient *outbound.Client
	worker         *delivery.Worker
	scheduler      *scheduler.Scheduler
	watch          func(context.Context)
	backups        *periodic.Runner
}

// Start does everything that can fail before serving. Follow it with Run, or
// with Close to give up.
func Start(ctx context.Context, settings config.Settings, log *slog.Logger) (*Node, error) {
	return start(ctx, settings, false, log)
}

// StartHeld is Start for a node that answers reads, refuses writes and does no background work.
func StartHeld(ctx context.Context, settings config.Settings, log *slog.Logger) (*Node, error) {
	return start(ctx, settings, true, log)
}

func start(ctx context.Context, settings config.Settings, isHeld bool, log *slog.Logger) (*Node, error) {
	via := settings.Proxy()
	if via != nil {
		log.Info("using a proxy", "route", via.String())
	}
	tracer, err := tracing.Start(ctx, via, log)
	if err != nil {
		return nil, err
	}
	storage, err := OpenStorage(ctx, settings, log)
	if err != nil {
		tracer.Close()
		return nil, err
	}

	n := &Node{Storage: storage, log: log, tracer: tracer, isHeld: isHeld, grace: settings.ShutdownGrace}
	if isHeld {
		settings.BackupURL = "" // a drill must not touch the real server's backups
	}
	if n.backups, err = storage.newBackups(settings, log); err != nil {
		tracer.Close()
		return nil, errors.Join(err, storage.Close())
	}
	if err := n.listen(ctx, settings); err != nil { // first, as links need the port that was picked
		tracer.Close()
		return nil, errors.Join(err, storage.Close())
	}

	destinations, endpoints := guard.New(settings.AllowDestinations), guard.NewForCustomers(settings.AllowEndpoints)
	n.client, n.customerClient = outbound.NewClients(via, destinations, endpoints)
	owner := delivery.Owner{Attempt: workflow.Attempt, Finish: workflow.Finish}
	n.worker = delivery.NewWorker(delivery.Options{
		Store: n.Store, Client: n.client, CustomerClient: n.customerClient, Mailer: settings.Mailer(), Owner: owner, Tracer: tracer, Grace: n.grace, Log: log,
	})
	n.scheduler = scheduler.New(scheduler.Options{
		Store: n.Store,
		Retention: scheduler.Retention{
			History:      time.Duration(settings.HistoryRetention),
			HistoryBytes: int64(settings.HistoryMaxBytes),
			DeadLetters:  time.Duration(settings.DeadLetterRetention),
			Topics:       time.Duration(settings.TopicRetention),
			TopicBytes:   int64(settings.TopicMaxBytes),
		},
		Alerts:       alerts.Options{BaseURL: n.BaseURL, CanMail: settings.SMTPURL != "", Send: n.worker.SendUnstored, Speed: settings.AlertSpeed},
		CopyDelay:    settings.CopyDelay,
		DatabaseDisk: databaseDisk(storage.Store.Database(), settings),
		FreeDisk:     storage.freeDisk(),
		Log:          log,
	})
	n.watch = n.newWatcher(settings)
	n.server, err = api.NewServer(api.Options{
		Store:            n.Store,
		Tokens:           n.Registry,
		Guard:            destinations,
		EndpointGuard:    endpoints,
		MaxBodyBytes:     int64(settings.MaxRequestBytes),
		RateLimit:        settings.APIRateLimit,
		HistoryRetention: time.Duration(settings.HistoryRetention),
		MaxOpenRequests:  delivery.MaxOpenRequests,
		TrustedProxies:   settings.TrustedProxies,
		BaseURL:          n.BaseURL,
		ConsoleLinks:     &n.ConsoleLinks,
		HasAlertURL:      settings.AlertURL != "",
		IsHeld:           isHeld,
		Stalled:          func() bool { return !isHeld && (n.worker.Stalled() || n.scheduler.Stalled()) },
		Tracer:           tracer,
		Log:              log,
	})
	if err != nil {
		tracer.Close()
		return nil, errors.Join(err, n.listener.Close(), storage.Close())
	}
	return n, nil
}

func (n *Node) listen(ctx context.Context, settings config.Settings) (err error) {
	if n.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.ListenAddr); err != nil {
		return fmt.Errorf("LISTEN_ADDR: %w", err)
	}
	n.BaseURL = settings.BaseURL
	if base, anyPort := strings.CutSuffix(n.BaseURL, ":0"); anyPort {
		n.BaseURL = fmt.Sprintf("%s:%d", base, n.listener.Addr().(*net.TCPAddr).Port)
	}
	return nil
}

// Run serves until ctx ends, then stops gracefully. The API and delivery drain
// side by side, and the store goes last because both need it to finish.
func (n *Node) Run(ctx context.Context) error {
	running, ctx := errgroup.WithContext(ctx)
	for _, work := range n.backgroundWork() {
		running.Go(func() error { work(ctx); return nil })
	}
	if n.isHeld {
		n.log.Warn("held: this node refuses writes, and fires, delivers, removes, alerts and backs up nothing until it is started without --hold")
	}
	running.Go(func() error {
		if err := n.server.Serve(n.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	n.log.Info("listening", "address", n.listener.Addr().String())

	<-ctx.Done()
	n.log.Info("stopping", "grace", n.grace.String())
	n.Store.EndPolls()
	n.drainAPI()
	return errors.Join(running.Wait(), n.Close())
}

// backgroundWork is all that the node does unasked. What is not listed here would escape a hold.
func (n *Node) backgroundWork() []func(context.Context) {
	if n.isHeld {
		return []func(context.Context){n.Registry.Follow}
	}
	work := []func(context.Context){n.Registry.Run, n.worker.Run, n.scheduler.Run, n.watch}
	if n.backups != nil {
		work = append(work, n.backups.Run)
	}
	return work
}

func (n *Node) drainAPI() {
	ctx, cancel := context.WithTimeout(context.Background(), n.grace)
	defer cancel()
	if n.server.Shutdown(ctx) != nil {
		_ = n.server.Close() // the grace is over; whoever is left has had no answer
	}
}

// Close releases the port and the store.
func (n *Node) Close() error {
	_ = n.listener.Close() // already closed if the node has served
	n.client.Close()
	n.customerClient.Close()
	n.tracer.Close()
	return n.Storage.Close()
}
