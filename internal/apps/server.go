package apps

import (
	"cmp"
	"context"
)

const (
	// serverName is the hash tag of the server's keyspace. No app's name has an @.
	serverName = "@server"
	// serverPrefix is not matched by a search for apps' keys.
	serverPrefix = "duepost:server:{" + serverName + "}:"
)

func newServer(s *Store) *App {
	server := &App{Keyspace: s.pool.Keyspace(serverName, serverPrefix), store: s, seedKeys: Keys{}.orRandom()}
	server.OnEmpty = func(ctx context.Context) error {
		s.log.Error("the store has lost the server's own data: the audit log, and the apps and tokens that HTTP_TOKENS does not list, are gone")
		return cmp.Or(s.restoreBinding(ctx), server.setUp(ctx))
	}
	return server
}

// Server returns the keyspace of what belongs to no app: the registry of apps and
// tokens, the audit log and the admin's sessions. It holds no messages, and is not
// among Apps.
func (s *Store) Server() *App {
	return s.server
}

// OnServerNotice names what is called with each notice from the server's keyspace,
// and with redisx.Subscribed after any may have been lost. It must not block.
func (s *Store) OnServerNotice(ctx context.Context, receive func(notice string)) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.serverNotices.Store(&receive)
	s.pool.Subscribe(ctx, s.server.channel())
}
