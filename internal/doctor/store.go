package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	minMajorVersion = 7

	// Percentages of the memory limit. The scheduler starts to refuse at the second.
	nearlyFull = 80
	full       = 85

	noSettings    = "needs the server's settings"
	allowCommands = "Allow them in the server's ACL, or take them out of its rename-command lines."
)

var checksOfAnOpenStore = []Check{commandsCheck, persistenceCheck, evictionCheck, memoryCheck, storeClockCheck}

// examineStore returns the store's primaries, if it could reach them.
func (r *Report) examineStore(ctx context.Context, site site) []apps.Examination {
	if site.settings == nil {
		r.skip(noSettings, storeCheck)
		r.skip(noSettings, checksOfAnOpenStore...)
		return nil
	}
	primaries, err := askStore(ctx, site.settings, site.appNames())
	if err != nil {
		r.add(unreachableStore(err, site.settings))
		r.skip("needs the store", checksOfAnOpenStore...)
		return nil
	}
	for _, server := range primaries {
		p := primary{server, site.settings}
		for _, finding := range []Finding{p.identity(), p.commands(), p.persistence(), p.eviction(), p.memory(), p.clock()} {
			if p.Shard != "" {
				finding.Detail = p.Shard + ": " + finding.Detail
			}
			r.add(finding)
		}
	}
	return primaries
}

func askStore(ctx context.Context, settings *config.Settings, names []string) (_ []apps.Examination, err error) {
	if settings.RedisURL != "" {
		return apps.Examine(ctx, settings.RedisURL, settings.StatedOfStore(), names)
	}
	loan, err := embedded.Attach(settings.DataDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, loan.Return()) }()
	return apps.Examine(ctx, loan.URL, settings.StatedOfStore(), names)
}

func unreachableStore(err error, settings *config.Settings) Finding {
	if errors.Is(err, redisx.ErrBadURL) {
		return storeCheck.broken("REDIS_URL: %v", err).fix("Correct REDIS_URL.")
	}
	if settings.RedisURL != "" {
		return storeCheck.broken("REDIS_URL: %v", err).fix("Start the store, or correct the address and password in REDIS_URL.")
	}
	finding := storeCheck.broken("DATA_DIR %s: %v", settings.DataDir, err)
	if errors.Is(err, embedded.ErrNeverRan) {
		return finding.fix("Start duepost. If it is running, give this command the same directory, DATA_DIR or REDIS_URL.")
	}
	return finding.fix("Start duepost. If it is running, run this as the same user, and look in its log for why the store is down.")
}

// primary judges one server of the store.
type primary struct {
	apps.Examination
	settings *config.Settings
}

func (p primary) identity() Finding {
	name := p.Product + " " + p.Version
	if p.settings.RedisURL == "" {
		name += fmt.Sprintf(", embedded in %s", p.settings.DataDir)
	}
	tooFewReplicas := apps.CheckReplicas(p.settings.MinReplicas(), p.OnlineReplicas, p.minReplicas())
	major, _, _ := strings.Cut(p.Version, ".")
	switch number, _ := strconv.Atoi(major); {
	case number < minMajorVersion:
		return storeCheck.broken("%s is too old", name).fix("Upgrade it to Valkey, or to Redis 7.0 or later.")
	case p.IsReplica:
		return storeCheck.broken("%s is a replica, which takes no writes", name).fix("Point REDIS_URL at the primary, or at its Sentinels.")
	case tooFewReplicas != nil:
		return storeCheck.broken("%s: %v", name, tooFewReplicas).fix("Bring the replicas back, or lower REDIS_MIN_REPLICAS.")
	case p.Loading:
		return storeCheck.warning("%s is still loading its data", name).fix("Wait for it to finish.")
	default:
		return storeCheck.ok("%s", name)
	}
}

func (p primary) minReplicas() int {
	return apps.MinReplicas(p.settings.MinReplicas(), p.HasReplicas || p.HadReplicas)
}

func (p primary) commands() Finding {
	switch err := p.Denied.Check(p.minReplicas()); {
	case err != nil:
		return commandsCheck.broken("%v", err).fix(allowCommands)
	case len(p.Denied.Notices) > 0:
		return commandsCheck.warning("the server refuses %s, so work may wait up to a second", strings.Join(p.Denied.Notices, " and ")).
			fix("Allow PUBLISH and SUBSCRIBE on the channels duepost:*.")
	default:
		return commandsCheck.ok("the server allows every command that duepost needs")
	}
}

func (p primary) persistence() Finding {
	const (
		noAOF    = "there is no append-only file, so a restart of the store loses messages"
		fixAOF   = "Run `CONFIG SET appendonly yes` on the store, and put `appendonly yes` in its configuration."
		fixWrite = "Make room on the store's disk, and check that it may write to its directory. Its log has the error."
	)
	switch {
	case !p.HasAOF && p.settings.RedisAllowNoAOF:
		return persistenceCheck.warning(noAOF + "; REDIS_ALLOW_NO_AOF accepts that").fix(fixAOF)
	case !p.HasAOF:
		return persistenceCheck.broken(noAOF).fix(fixAOF)
	case p.LastWriteFailed:
		return persistenceCheck.broken("the last write to the append-only file failed").fix(fixWrite)
	case p.LastRewriteFailed:
		return persistenceCheck.warning("the last rewrite of the append-only file failed, so the file only grows").fix(fixWrite)
	case p.Fsync == "":
		return persistenceCheck.ok("the append-only file is being written; appendfsync is unknown, as CONFIG is disabled")
	case p.Fsync != "always":
		return persistenceCheck.warning("appendfsync is %s, so a power cut can lose acknowledged messages", p.Fsync).
			fix("Set `appendfsync always` in the store's configuration.")
	default:
		return persistenceCheck.ok("the append-only file is fsynced at every write")
	}
}

func (p primary) eviction() Finding {
	switch {
	case p.EvictionPolicy == "":
		return evictionCheck.broken("the store does not say whether it evicts keys").
			fix("Make sure that its policy is noeviction, and state that with STORE_EVICTION_POLICY=noeviction.")
	case p.EvictionPolicy != "noeviction":
		return evictionCheck.broken("maxmemory-policy is %s, so the store could drop messages; it has evicted %d keys", p.EvictionPolicy, p.Evicted).
			fix("Set `maxmemory-policy noeviction` in the store's configuration.")
	case p.Evicted > 0:
		return evictionCheck.warning("the store evicted %d keys under an earlier policy, so data may be missing", p.Evicted).
			fix("Restore what is missing from a backup. Restarting the store clears the count.")
	default:
		return evictionCheck.ok("noeviction, and no key has been evicted")
	}
}

func (p primary) memory() Finding {
	const freeMemory = "Cancel waiting messages or delete dead letters, or raise the limit: STORE_MAX_MEMORY, or your own store's maxmemory."
	percent := 100 * p.UsedMemory / max(p.MaxMemory, 1)
	usage := fmt.Sprintf("%v of %v in use (%d%%)", config.ByteSize(p.UsedMemory), config.ByteSize(p.MaxMemory), percent)
	switch {
	case p.MaxMemory == 0:
		return memoryCheck.broken("the store does not say how much memory it has").fix("State it in STORE_MAX_MEMORY, such as 2GiB.")
	case percent >= full:
		return memoryCheck.broken("%s, and publishes are refused from %d%%", usage, full).fix(freeMemory)
	case percent >= nearlyFull:
		return memoryCheck.warning("%s, and publishes are refused from %d%%", usage, full).fix(freeMemory)
	case !p.HasMemoryLimit:
		return memoryCheck.warning("%v in use and no limit, so the system may kill the store before duepost refuses a publish", config.ByteSize(p.UsedMemory)).
			fix("Set `maxmemory` in the store's configuration, to a third of the memory that it can have.")
	default:
		return memoryCheck.ok("%s", usage)
	}
}

func (p primary) clock() Finding {
	return judgeClock(storeClockCheck, skew(p.Time, p.Asked, p.Answered), "the store's clock decides when messages and schedules are due")
}
