package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresReaders = 8
	postgresWriters = 4
	connectTimeout  = 5 * time.Second
	// idleTimeout is how long the server lets a silent node hold a transaction, and so a lock.
	idleTimeout = 10 * time.Second

	// The first halves of advisory lock keys.
	schemaLock = 0x64756501
	appLock    = 0x64756502
	buildLock  = 0x64756503

	diskFull = "53100"
)

// Every query has one good plan, a walk of the primary key, and the first settings
// keep to it when the statistics date from an empty table. The timeouts end the
// session of a node that stops sending or stops reading. Commits must be durable,
// because the caller then deletes its own copy.
var sessionSettings = fmt.Sprintf(`SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
	SET default_transaction_isolation = 'read committed';
	SET idle_in_transaction_session_timeout = %[1]d; SET tcp_user_timeout = %[1]d;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
	idleTimeout.Milliseconds())

// postgres has a pool for writers of its own, so that those waiting for a lock starve no reader.
type postgres struct {
	url            string
	config         *pgx.ConnConfig
	reader, writer *sql.DB
}

func openPostgres(rawURL string) (engine, error) {
	// Neither parser's error is passed on whole, since both quote the URL. An @
	// after the host means that a password was cut short, and the rest taken for a name.
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Opaque != "" || strings.Contains(parsed.EscapedPath()+parsed.Fragment, "@") ||
		(parsed.User == nil && parsed.Path == "" && strings.Contains(parsed.RawQuery, "@")) {
		return nil, errors.New("a PostgreSQL URL is postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of / ? # @ % in the password percent-encoded")
	}
	config, err := pgx.ParseConfig(rawURL)
	if err != nil {
		if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			failure.ConnString = "the PostgreSQL URL"
		}
		return nil, errors.New(err.Error())
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "duepost"
	}
	return &postgres{
		url:    "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database,
		config: config,
		reader: postgresPool(config, postgresReaders, sessionSettings),
		writer: postgresPool(config, postgresWriters, sessionSettings),
	}, nil
}

func postgresPool(config *pgx.ConnConfig, connections int, settings string) *sql.DB {
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		return err
	}))
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxIdleTime(time.Minute)
	return pool
}

func (p *postgres) name() string     { return "postgres" }
func (p *postgres) address() string  { return p.url }
func (p *postgres) readers() *sql.DB { return p.reader }
func (p *postgres) writers() *sql.DB { return p.writer }

// lockSchema holds the lock in a transaction, which the server ends if this node freezes.
func (p *postgres) lockSchema(ctx context.Context) (func(), error) {
	tx, err := p.reader.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	unlock := func() { _ = tx.Rollback() }
	if err := advisoryLock(ctx, tx, schemaLock, ""); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (p *postgres) lockApp(ctx context.Context, tx *sql.Tx, app string) error {
	return advisoryLock(ctx, tx, appLock, app)
}

func advisoryLock(ctx context.Context, tx *sql.Tx, kind int32, name string) error {
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, kind, int32(crc32.ChecksumIEEE([]byte(name))))
	return err
}

func (p *postgres) committed(context.Context) {}

func (p *postgres) keyIn(keys [][]byte) (string, any) { return `key = ANY($1::bytea[])`, keys }

func (p *postgres) insertDocuments(ctx context.Context, tx *sql.Tx, rows []row) error {
	var keys, terms, data [][]byte
	var times, items, sizes []int64
	for _, r := range rows {
		keys, terms, data = append(keys, r.key), append(terms, r.terms), append(data, r.data)
		times, items, sizes = append(times, r.time), append(items, r.items), append(sizes, r.bytes)
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO documents (key, time, items, bytes, terms, data)
		SELECT unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bytea[]), unnest($6::bytea[])`,
		keys, times, items, sizes, terms, data)
	return err
}

func (p *postgres) insertTerms(ctx context.Context, tx *sql.Tx, keys [][]byte) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO terms SELECT unnest($1::bytea[])`, keys)
	return err
}

func (p *postgres) footprint(table table, key, rest int) int64 {
	index := (key + 16) * 3 / 2
	if table == termsTable {
		return int64(index + key + 32)
	}
	return int64(index + (key+rest+60)*9/8)
}

func (p *postgres) size(ctx context.Context) (bytes int64, err error) {
	err = p.reader.QueryRowContext(ctx,
		`SELECT pg_total_relation_size('documents') + pg_total_relation_size('terms') + pg_total_relation_size('collections')`).Scan(&bytes)
	return bytes, err
}

// reclaim leaves the work to autovacuum, which the schema tunes.
func (p *postgres) reclaim(context.Context) (bool, error) { return false, nil }

func (p *postgres) scrub(ctx context.Context) error {
	_, err := p.writer.ExecContext(ctx, `VACUUM (INDEX_CLEANUP on) documents, terms`)
	return err
}

func (p *postgres) isFull(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == diskFull
}
