//go:build deploy

package deploy_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

var (
	services = []string{"caddy", "duepost", "store", "cache"}
	// valkeys has the `store` label of each one's metrics.
	valkeys = map[string]string{"store": "main", "cache": "cache"}
)

func TestComposeRefusesBadSettings(t *testing.T) {
	s := newStack(t)
	for _, name := range []string{"BASE_URL", "STORE_PASSWORD", "CACHE_PASSWORD"} {
		s.refuses(t, name+"= "+up, "required variable "+name+" is missing")
	}
	assert.Empty(t, s.run(t, "docker compose ps --all --quiet"))

	s.refuses(t, "ADMIN_TOKEN= HTTP_TOKENS= docker compose run --rm --no-deps duepost serve", "HTTP_TOKENS")
	s.refuses(t, "BASE_URL=https://localhost/duepost docker compose run --rm caddy", "BASE_URL must be https://")
	s.refuses(t, "STORE_PASSWORD='not one word but six or seven' docker compose run --rm store", "STORE_PASSWORD")
	s.refuses(t, "STORE_MAX_MEMORY=0 docker compose run --rm store", "STORE_MAX_MEMORY")
}

func TestComposeSecretsNeedOnlyDocker(t *testing.T) {
	s := newStack(t)
	assert.Equal(t, fmt.Sprint("600 ", operatorID), s.run(t, "stat --format '%a %u' .env"))

	before := s.run(t, "cat .env")
	s.refuses(t, initWithDocker, "already exists")
	assert.Equal(t, before, s.run(t, "cat .env"))
}

func TestComposeOverrideNamesPostgreSQL(t *testing.T) {
	s := newStack(t)
	const compose = "COMPOSE_FILE=compose.yaml:compose.postgres.yaml docker compose "
	s.refuses(t, compose+"config", "required variable DATABASE_PASSWORD is missing")

	merged := s.run(t, "DATABASE_PASSWORD=a-password "+compose+"config")

	assert.Contains(t, merged, "DATABASE_URL: postgres://duepost@postgres/duepost")
	assert.Contains(t, merged, "PGPASSWORD: a-password")
	assert.Contains(t, merged, "POSTGRES_PASSWORD: a-password")
}

// deployment is a stack that is up.
type deployment struct {
	*stack
	api caller
}

func TestCompose(t *testing.T) {
	s := newStack(t)
	s.run(t, `cat >>.env <<SETTINGS
BASE_URL=`+baseURL+`/
ALLOW_DESTINATIONS=`+s.host+`
STORE_MAX_MEMORY=1 GiB
SHUTDOWN_GRACE=1m
OTEL_SERVICE_NAME=from-the-file
SETTINGS`)
	s.run(t, up)
	d := &deployment{stack: s, api: s.throughCaddy(t)}

	t.Run("services are watched and confined", d.testServices)
	t.Run("duepost gets its settings", d.testSettings)
	t.Run("a destination arrives intact", d.testDestination)
	t.Run("only Caddy says who called", d.testCallerAddress)
	t.Run("another host is refused", d.testOtherHost)
	t.Run("duepost works under the stores' rules", d.testWorkUnderRules)
	t.Run("the stores keep to their rules", d.testStoreRules)
	t.Run("no secret is logged or on a command line", d.testSecrecy)
	t.Run("a restart loses nothing", d.testRestart)
	t.Run("history outlives the store's volume", d.testDatabase)
	t.Run("a backup outlives the volumes", d.testBackup)
}

func (d *deployment) testServices(t *testing.T) {
	require.ElementsMatch(t, services, strings.Fields(d.run(t, "docker compose ps --services")))
	for _, service := range services {
		assert.Equal(t, "healthy unless-stopped", d.inspect(t, service, "{{.State.Health.Status}} {{.HostConfig.RestartPolicy.Name}}"), service)
		if service != "caddy" {
			assert.Empty(t, d.run(t, "docker port duepost-"+service+"-1"), service)
			assert.NotEqual(t, "0", d.run(t, "stat --format %u /proc/"+d.inspect(t, service, "{{.State.Pid}}")), service)
		}
	}
	for service := range valkeys {
		assert.Equal(t, "duepost_stores", d.inspect(t, service, "{{range $name, $_ := .NetworkSettings.Networks}}{{$name}}{{end}}"))
	}
	assert.Equal(t, "true", d.run(t, "docker network inspect --format {{.Internal}} duepost_stores"))
}

func (d *deployment) testSettings(t *testing.T) {
	assert.Contains(t, d.inspect(t, "duepost", "{{.Config.Env}}"), "OTEL_SERVICE_NAME=from-the-file")
	assert.Regexp(t, `ADMIN_TOKEN=\w{32}`, d.inspect(t, "duepost", "{{.Config.Env}}"))
	assert.Equal(t, "70", d.inspect(t, "duepost", "{{json .Config.StopTimeout}}"), "ten seconds more than SHUTDOWN_GRACE")
}

func (d *deployment) testDestination(t *testing.T) {
	const target = "/a//b/%2Fc%2fd/../e?next=https://example.com//x%2Fy&z=1;2"
	receiver := d.newReceiver(t)

	d.api.ok(t, http.MethodPost, "/v2/publish/"+receiver.URL+target, nil, "intact")

	delivery := receiver.Next()
	assert.Equal(t, target, delivery.Target)
	assert.Equal(t, "intact", string(delivery.Body))
}

func (d *deployment) testCallerAddress(t *testing.T) {
	receiver := d.newReceiver(t)
	addressOf := func(c caller) string {
		c.ok(t, http.MethodPost, "/v2/publish/"+receiver.URL, rig.Header{"X-Forwarded-For": "203.0.113.7"}, "")
		return receiver.Next().Header.Get("Upstash-Caller-Ip")
	}
	assert.Equal(t, d.host, addressOf(d.api))

	// The machine itself is on Caddy's network too, as its gateway.
	const front = ".NetworkSettings.Networks.duepost_front"
	direct := caller{url: d.inspect(t, "duepost", "http://{{"+front+".IPAddress}}:8080"), token: d.token, client: http.DefaultClient}
	assert.Equal(t, d.inspect(t, "duepost", "{{"+front+".Gateway}}"), addressOf(direct))
}

func (d *deployment) testOtherHost(t *testing.T) {
	status, _ := d.api.do(t, http.MethodPost, "/v2/publish/http://"+d.host, rig.Header{"Host": "other.localhost"}, "")
	assert.Equal(t, http.StatusMisdirectedRequest, status)
}

func (d *deployment) testWorkUnderRules(t *testing.T) {
	for _, instance := range []string{"/redis", "/cache"} {
		d.api.ok(t, http.MethodPost, instance, nil, `["SET", "colour", "teal"]`)
		assert.JSONEq(t, `{"result": ["colour"]}`, d.api.ok(t, http.MethodPost, instance, nil, `["KEYS", "*"]`))
	}
	metrics := d.api.ok(t, http.MethodGet, "/metrics", nil, "")
	for service, label := range valkeys {
		assert.Regexp(t, `(?m)^duepost_store_slowlog_length\{shard="0",store="`+label+`"\} \d+$`, metrics)
		assert.Contains(t, d.valkey(t, service, "INFO stats"), "acl_access_denied_cmd:0")
	}
}

func (d *deployment) testStoreRules(t *testing.T) {
	for service, settings := range map[string][]string{
		"store": {"aof_enabled:1", "maxmemory_policy:noeviction", "maxmemory_human:1.00G"},
		"cache": {"aof_enabled:0", "maxmemory_policy:allkeys-lru", "maxmemory_human:256.00M"},
	} {
		assert.Subset(t, strings.Fields(d.valkey(t, service, "INFO")), settings)
		for _, command := range []string{"CONFIG GET appendfsync", "FLUSHALL", "FLUSHDB", "ACL LIST", "SLOWLOG GET"} {
			assert.Contains(t, d.valkey(t, service, command), "NOPERM", "%s on %s", command, service)
		}
		assert.Contains(t, d.run(t, "docker compose exec -T "+service+" env -u REDISCLI_AUTH valkey-cli PING"), "NOAUTH")
	}
	// Only CONFIG would tell this one.
	assert.Contains(t, d.inspect(t, "store", "{{.Args}}"), "--appendfsync always")
}

func (d *deployment) testSecrecy(t *testing.T) {
	seen := d.run(t, "docker compose top; docker compose ps --no-trunc")
	require.Contains(t, seen, "valkey-server")

	d.run(t, "docker compose stop duepost")
	status, _ := d.api.do(t, http.MethodGet, "/v2/keys?qstash_token="+d.token, rig.Header{"Upstash-Forward-Key": d.token}, "")
	require.Contains(t, []int{http.StatusBadGateway, http.StatusGatewayTimeout}, status)
	rig.Await(t, "Caddy to log the failure", func() bool {
		return strings.Contains(d.run(t, "docker compose logs caddy"), fmt.Sprintf(`"status":%d`, status))
	})
	seen += d.run(t, "docker compose logs")
	d.run(t, "docker compose start duepost")
	d.api.awaitHealth(t)

	for name, value := range d.secrets {
		assert.NotContains(t, seen, value[strings.LastIndex(value, ":")+1:], name)
	}
}

func (d *deployment) testRestart(t *testing.T) {
	requireAllDelivered := d.holdMessages(t)

	// A crash, which the restart policy must mend; then new containers altogether.
	d.run(t, "kill -9 "+d.inspect(t, "store", "{{.State.Pid}}"))
	rig.Await(t, "the store to restart", func() bool {
		return d.inspect(t, "store", "{{.RestartCount}} {{.State.Health.Status}}") == "1 healthy"
	})
	d.run(t, "docker compose down; "+up)
	d.api.awaitHealth(t) // with the same certificate authority as before

	requireAllDelivered()
	assert.JSONEq(t, `{"result": "teal"}`, d.api.ok(t, http.MethodGet, "/redis/get/colour", nil, ""))
	assert.JSONEq(t, `{"result": null}`, d.api.ok(t, http.MethodGet, "/cache/get/colour", nil, ""))
}

func (d *deployment) testDatabase(t *testing.T) {
	const intact = `"body":"aW50YWN0"` // what testDestination sent, before the containers were replaced
	logs := func() string { return d.api.ok(t, http.MethodGet, "/v2/logs?state=DELIVERED", nil, "") }
	require.Contains(t, logs(), intact)

	d.run(t, "docker compose down; docker volume rm duepost_store")
	d.refuses(t, "docker compose run --rm duepost serve", "duepost database adopt")
	d.run(t, "docker compose run --rm duepost database adopt --yes; "+up)
	d.api.awaitHealth(t)

	assert.Contains(t, logs(), intact)
}

func (d *deployment) testBackup(t *testing.T) {
	requireAllDelivered := d.holdMessages(t)

	d.run(t, "(umask 077 && docker compose exec -T duepost duepost export >backup.new) && mv backup.new backup.gz")
	d.run(t, "docker compose down --volumes")
	d.run(t, "docker compose run --rm -T duepost import - <backup.gz")
	d.run(t, up)
	d.api = d.throughCaddy(t)

	requireAllDelivered()
}

// holdMessages leaves messages in a paused queue. Its result resumes the queue.
func (d *deployment) holdMessages(t *testing.T) (requireAllDelivered func()) {
	receiver := d.newReceiver(t)
	d.api.ok(t, http.MethodPost, "/v2/queues", nil, `{"queueName": "held", "paused": true}`)
	bodies := make([]string, 20)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
		d.api.ok(t, http.MethodPost, "/v2/enqueue/held/"+receiver.URL, nil, bodies[i])
	}
	return func() {
		require.Empty(t, receiver.All())
		d.api.ok(t, http.MethodPost, "/v2/queues/held/resume", nil, "")
		require.Equal(t, bodies, rig.Bodies(receiver.Await(len(bodies))))
	}
}

func (d *deployment) valkey(t *testing.T, service, command string) string {
	t.Helper()
	return d.run(t, "docker compose exec -T "+service+" valkey-cli "+command)
}
