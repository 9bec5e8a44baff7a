package testkit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	clusterPrimaries = 3
	clusterSlots     = 16384
)

// Cluster is a Redis Cluster that belongs to one test.
type Cluster struct {
	// Primaries are the servers that began as such. Each has a third of the slots.
	Primaries []*Redis

	t     testing.TB
	nodes []*Redis
}

// StartCluster starts three primaries, and waits until they serve every slot.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	for range clusterPrimaries {
		c.Primaries = append(c.Primaries, c.startNode())
	}
	require.NoError(t, formCluster(c.processes()), "form a Cluster")
	return c
}

// URL names the first primary only, which is enough to find the rest.
func (c *Cluster) URL() string { return c.Primaries[0].URL() }

// AddReplicas gives a primary replicas, and waits until any of them could take over.
func (c *Cluster) AddReplicas(primary *Redis, count int) (replicas []*Redis) {
	c.t.Helper()
	for range count {
		replicas = append(replicas, c.startNode())
	}
	require.NoError(c.t, introduce(c.processes()))

	primaryID := primary.clusterID()
	for _, replica := range replicas {
		require.NoError(c.t, replica.client.ClusterReplicate(c.t.Context(), primaryID).Err())
		primary.awaitReplica(replica)
	}
	// A primary votes only for a replica that it knows to be one.
	require.NoError(c.t, awaitAll(c.processes(), "nodes", func(nodes string) bool {
		return strings.Count(nodes, "slave "+primaryID) >= count
	}))
	return replicas
}

// AppOn returns an unused app name whose slot began on the primary.
func (c *Cluster) AppOn(primary *Redis) string {
	c.t.Helper()
	first, last := slotRange(slices.Index(c.Primaries, primary))
	for {
		app := App(c.t)
		if slot := c.slotOf(app); first <= slot && slot <= last {
			return app
		}
	}
}

// Migration is the move of one slot between primaries, made a step at a time.
type Migration struct {
	cluster  *Cluster
	slot     int
	from, to *Redis
}

// BeginMigration opens the move of an app's slot, as `redis-cli --cluster reshard` does.
func (c *Cluster) BeginMigration(app string, from, to *Redis) *Migration {
	c.t.Helper()
	m := &Migration{cluster: c, slot: c.slotOf(app), from: from, to: to}
	m.setSlot(to, "importing", from)
	m.setSlot(from, "migrating", to)
	return m
}

// MoveKey moves one key, and reports whether there was one left.
func (m *Migration) MoveKey() bool {
	t := m.cluster.t
	t.Helper()
	keys, err := m.from.client.ClusterGetKeysInSlot(t.Context(), m.slot, 1).Result()
	require.NoError(t, err)
	if len(keys) == 0 {
		return false
	}
	require.NoError(t, m.from.client.Migrate(t.Context(), loopback, portOf(m.to.Addr()), keys[0], 0, startTimeout).Err())
	return true
}

// Finish hands the slot over, once every key has moved.
func (m *Migration) Finish() {
	m.cluster.t.Helper()
	m.setSlot(m.to, "node", m.to)
	m.setSlot(m.from, "node", m.to)
}

func (m *Migration) setSlot(on *Redis, state string, peer *Redis) {
	t := m.cluster.t
	t.Helper()
	require.NoError(t, on.client.Do(t.Context(), "cluster", "setslot", m.slot, state, peer.clusterID()).Err())
}

func (c *Cluster) startNode() *Redis {
	c.t.Helper()
	node := startPrivate(c.t, &process{dir: c.t.TempDir(), role: clusterNode, args: []string{
		"--cluster-node-timeout", strconv.FormatInt(FailureTimeout.Milliseconds(), 10),
		"--cluster-allow-replica-migration", "no", // replicas stay where the test put them
	}}, &redis.Options{})
	c.nodes = append(c.nodes, node)
	return node
}

func (c *Cluster) processes() (processes []*process) {
	for _, node := range c.nodes {
		processes = append(processes, node.process)
	}
	return processes
}

// slotOf relies on an app's name being the hash tag of its keys.
func (c *Cluster) slotOf(app string) int {
	c.t.Helper()
	slot, err := c.Primaries[0].client.ClusterKeySlot(c.t.Context(), app).Result()
	require.NoError(c.t, err)
	return int(slot)
}

func (r *Redis) clusterID() string {
	r.t.Helper()
	id, err := r.client.ClusterMyID(r.t.Context()).Result()
	require.NoError(r.t, err)
	return id
}

func slotRange(primary int) (first, last int) {
	return primary * clusterSlots / clusterPrimaries, (primary+1)*clusterSlots/clusterPrimaries - 1
}

func formCluster(primaries []*process) error {
	for i, primary := range primaries {
		first, last := slotRange(i)
		if _, err := primary.cluster("addslotsrange", first, last); err != nil {
			return err
		}
		if _, err := primary.cluster("set-config-epoch", i+1); err != nil {
			return err
		}
	}
	return introduce(primaries)
}

// introduce has every pair meet, which is quicker than gossip.
func introduce(nodes []*process) error {
	for i, node := range nodes {
		for _, peer := range nodes[:i] {
			if _, err := node.cluster("meet", loopback, portOf(peer.addr), portOf(peer.busAddr)); err != nil {
				return err
			}
		}
	}
	if err := awaitAll(nodes, "nodes", func(known string) bool {
		return strings.Count(known, " connected") == len(nodes) && !strings.Contains(known, "handshake")
	}); err != nil {
		return err
	}
	return awaitAll(nodes, "info", func(info string) bool { return strings.Contains(info, "cluster_state:ok") })
}

// awaitAll waits until every node's answer to a CLUSTER subcommand is the one wanted.
func awaitAll(nodes []*process, subcommand string, isWanted func(answer string) bool) error {
	return await(func() error {
		for _, node := range nodes {
			if answer, err := node.cluster(subcommand); err != nil {
				return err
			} else if !isWanted(answer) {
				return fmt.Errorf("%s still answers CLUSTER %s with:\n%s", node.addr, subcommand, answer)
			}
		}
		return nil
	})
}

// cluster runs a CLUSTER subcommand.
func (p *process) cluster(args ...any) (string, error) {
	client := redis.NewClient(&redis.Options{Addr: p.addr, ReadTimeout: startTimeout})
	defer client.Close()
	return client.Do(context.Background(), append([]any{"cluster"}, args...)...).Text()
}
